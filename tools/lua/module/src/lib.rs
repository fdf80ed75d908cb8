//! opscope as a loadable module for any Lua 5.4. Install the library as `opscope.so`; `docs/lua-embedded.md`
//! is its manual. `c/module.c` faces Lua, and this is what it calls.

mod request;
mod run;

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use request::Request;

unsafe extern "C" {
    fn opscope_module_open(state: *mut c_void) -> c_int;
}

/// What `require` calls. A Rust library exports only Rust's symbols, and no Lua error may jump across a Rust
/// frame, so this is a bare jump into C.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn luaopen_opscope(_state: *mut c_void) -> c_int {
    cfg_select! {
        any(target_arch = "x86_64", target_arch = "x86") => { std::arch::naked_asm!("jmp {}", sym opscope_module_open) }
        target_arch = "riscv64" => { std::arch::naked_asm!("tail {}", sym opscope_module_open) }
        _ => { std::arch::naked_asm!("b {}", sym opscope_module_open) }
    }
}

thread_local!(static ANSWER: RefCell<CString> = RefCell::default());

/// Keeps the path or the error for [`opscope_module_answer`], and says which it is.
fn answer(work: impl FnOnce() -> Result<PathBuf, Box<dyn Error>>) -> bool {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("internal error".into()));
    let is_path = result.is_ok();
    let text =
        result.map_or_else(|error| error.to_string().into_bytes(), |path| path.into_os_string().into_vec());
    let _ = ANSWER.try_with(|answer| answer.replace(CString::new(text).unwrap_or_default()));
    is_path
}

#[unsafe(no_mangle)]
extern "C" fn opscope_module_answer() -> *const c_char {
    ANSWER.try_with(|answer| answer.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opscope_module_start(
    member: *const c_void,
    state: *mut c_void,
    request: &Request,
) -> bool {
    // SAFETY: the state is calling us, and the member's finalizer stops it.
    answer(|| unsafe { run::attach(member.addr(), state, request) })
}

#[unsafe(no_mangle)]
extern "C" fn opscope_module_stop(member: *const c_void, is_explicit_stop: bool) -> bool {
    answer(|| run::detach(member.addr(), is_explicit_stop))
}

#[unsafe(no_mangle)]
extern "C" fn opscope_module_is_running(member: *const c_void) -> bool {
    run::is_attached(member.addr())
}
