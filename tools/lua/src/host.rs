//! What the probes in `c/lprobe.c` ask of Rust: names and ids for functions.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use opscope::raw::{Hot, UNKNOWN_FUNCTION};
use opscope::{Function, Profiler, Worker};
use opscope_lua_guest::{CFunction, LuaState, Natives, register_chunk};

/// `lprobe_Host`, with its `opscope_script` spelled out. C fills in the fields that are left null here.
#[repr(C)]
pub struct CHost {
    profiler: *const c_void,
    probe: *mut Hot,
    index: usize,
    count: usize,
    task_of: *const c_void,
    is_probe_in_use: bool,
    rust: *mut c_void,
    phases: [u32; 3],
    wakings: u32,
    scratch_and_runner: [*const c_void; 2],
    natives: [[usize; 2]; 1024],
}

impl CHost {
    /// A host with no profiler.
    pub fn bare(index: usize, count: usize) -> Self {
        CHost {
            profiler: null(),
            probe: null_mut(),
            index,
            count,
            task_of: null(),
            is_probe_in_use: false,
            rust: null_mut(),
            phases: [0; _],
            wakings: 0,
            scratch_and_runner: [null(); 2],
            natives: [[0; 2]; _],
        }
    }
}

struct Host<'p> {
    profiler: &'p Profiler,
    natives: Natives,
    /// The chunk that is being registered, and then the ids of its functions.
    dump: Vec<u8>,
    functions: std::vec::IntoIter<Function>,
}

/// Lends C a host for one interpreter.
pub fn with<T>(profiler: &Profiler, worker: &mut Worker, run: impl FnOnce(*mut CHost) -> T) -> T {
    let mut host =
        Host { profiler, natives: Natives::default(), dump: Vec::new(), functions: Default::default() };
    run(&mut CHost {
        profiler: std::ptr::from_ref(profiler).cast(),
        probe: opscope_c::lend(&mut worker.probe),
        rust: (&raw mut host).cast(),
        phases: ["gc", "compile", "[profiler]"].map(|name| profiler.phase(name).0),
        ..CHost::bare(worker.index, worker.count)
    })
}

/// A fault of ours must not reach the guest: the function is then `[unknown]`.
fn guarded<T>(otherwise: T, work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(otherwise)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opscope_lua_begin(host: &mut Host, state: *mut LuaState) {
    // SAFETY: the runner passes its own state, from a C function.
    guarded((), || host.natives = unsafe { Natives::new(state) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opscope_lua_native(host: &mut Host, state: *mut LuaState, function: CFunction) -> u32 {
    // SAFETY: the probe passes a thread of its interpreter that is kept for this.
    guarded(UNKNOWN_FUNCTION, || unsafe { host.natives.function(host.profiler, state, function) }.0)
}

/// A `lua_Writer`.
#[unsafe(no_mangle)]
unsafe extern "C" fn opscope_lua_dump(
    _: *mut LuaState,
    bytes: *const u8,
    size: usize,
    host: &mut Host,
) -> c_int {
    // SAFETY: Lua passes a block that is not empty, and its size.
    host.dump.extend_from_slice(unsafe { std::slice::from_raw_parts(bytes, size) });
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opscope_lua_register(host: &mut Host, load_name: *const c_char, is_text: bool) {
    // SAFETY: Lua passes the chunk name of the `lua_load` that is in progress, which is never null.
    let (dump, load_name) = (std::mem::take(&mut host.dump), unsafe { CStr::from_ptr(load_name) }.to_bytes());
    host.functions =
        guarded(Vec::new(), || register_chunk(host.profiler, &dump, load_name, is_text)).into_iter();
}

#[unsafe(no_mangle)]
extern "C" fn opscope_lua_next_id(host: &mut Host) -> u32 {
    host.functions.next().map_or(UNKNOWN_FUNCTION, |function| function.0)
}

#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
extern "C" fn opscope_lua_can_use_timers() -> bool {
    guarded(false, || opscope::os::SystemCall::TimerCreate.is_allowed())
}
