//! The few private fields of Lua that its API does not reach, as they lie in every release from 5.4.3 on.
//!
//! The API cannot say which coroutine runs, takes quadratic time to walk a stack, has no identity for a
//! function's code, and restarts the application's instruction count whenever a hook is set.
//!
//! A [`Thread`] or a [`Frame`] is just an address. Whoever calls a method on one has found it alive and in the
//! hands of the calling thread: it came with a hook event, or `running` has found it. One that is only
//! remembered is compared, or read through [`Thread::peek`]. `afar` has what another thread may do.

mod afar;

use std::ffi::{c_int, c_void};
use std::mem::offset_of;

use crate::ffi::{self, CFunction, Debug, Hook, LuaState};
use crate::os;

const LUA_CLOSURE: u8 = 0x46;
const LIGHT_C_FUNCTION: u8 = 0x16;
const C_CLOSURE: u8 = 0x66;
const THREAD: u8 = 0x08;
const COLLECTABLE: u8 = 0x40;
const YIELDED: u8 = 1;
/// In a frame's status.
const IS_C: u16 = 1 << 1;

/// A `TValue`, and so a slot of a stack.
#[derive(Clone, Copy)]
#[repr(C)]
struct Value {
    value: Payload,
    tag: u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
union Payload {
    pointer: *mut c_void,
    number: f64,
}

impl Value {
    fn pointer(self) -> *mut c_void {
        // SAFETY: any bits are a raw pointer.
        unsafe { self.value.pointer }
    }

    fn thread(self) -> Option<Thread> {
        (self.tag == THREAD | COLLECTABLE).then(|| Thread(self.pointer().cast()))
    }
}

/// The first upvalue and the first argument of a doubtful call, where they look like threads.
fn coroutines_of([function, argument]: [Value; 2]) -> [Option<Thread>; 2] {
    let upvalue = function.pointer().addr().wrapping_add(offset_of!(Closure, first_upvalue));
    // SAFETY: any bits are a valid value.
    let upvalue = (function.tag == C_CLOSURE).then(|| unsafe { os::peek::<Value>(upvalue) });
    [upvalue.flatten().and_then(Value::thread), argument.thread()]
}

/// How an `LClosure` and a `CClosure` begin.
#[repr(C)]
struct Closure {
    next: *const c_void,
    header: [u8; 3],
    gray: *const c_void,
    /// The `Proto`, or the C function.
    code: *const c_void,
    /// Only in a C closure, which has at least one.
    first_upvalue: Value,
}

/// How a `Table` begins.
#[repr(C)]
pub(crate) struct Table {
    next: *const c_void,
    header: [u8; 4],
    /// At most the length of `array`.
    limit: u32,
    array: *const Value,
}

impl Table {
    /// Whether the value at an integer key is surely not nil. Only the array part is looked at.
    #[inline(always)]
    pub(crate) fn surely_has(&self, key: u32) -> bool {
        // SAFETY: the index is within the array. All kinds of nil have 0 in the low half of their tag.
        (1..=self.limit).contains(&key) && unsafe { (*self.array.add(key as usize - 1)).tag } & 0xf != 0
    }
}

/// A `CallInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
struct CallInfo {
    function: *const Value,
    top: *const Value,
    previous: *const CallInfo,
    next: *const CallInfo,
    /// Only in a frame of Lua code: the instruction after the one that last called out.
    pc: *const u32,
    /// Only in a frame of Lua code: whether the next instruction checks for hooks.
    trap: c_int,
    /// The rest of the union of a Lua frame's and a C frame's fields.
    context: [u8; 2 * size_of::<usize>() - size_of::<c_int>()],
    transfer: u32,
    results: i16,
    status: u16,
}

/// A `lua_State`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Fields {
    next: *const c_void,
    tag: u8,
    marked: u8,
    status: u8,
    allows_hook: u8,
    frames: u16,
    top: *const Value,
    /// What all threads of one state share, which identifies that state.
    pub(crate) global: usize,
    frame: *const CallInfo,
    stack_end: *const Value,
    stack: *const Value,
    lists: [usize; 4],
    /// Where on the C stack an error would jump to. Null unless it is running or has resumed another.
    pub(crate) error_jump: usize,
    base: CallInfo,
    pub(crate) hook: Hook,
    /// How many bytes into the stack the message handler is; 0 for none.
    message_handler: isize,
    c_calls_and_pc: [u32; 2],
    hook_period: c_int,
    pub(crate) hook_countdown: c_int,
    pub(crate) hook_mask: c_int,
}

impl Fields {
    pub(crate) fn has_yielded(&self) -> bool {
        self.status == YIELDED
    }
}

/// A Lua thread: a state's main one, or a coroutine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Thread(pub(crate) *mut LuaState);

/// One call on a thread, or the base beneath its first.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Frame(*const CallInfo);

/// What a frame runs.
pub(crate) enum Code {
    Lua { proto: *const c_void },
    Light(CFunction),
    Closure { closure: *const c_void, function: CFunction },
}

/// Reads one field of a thread. A signal handler may write it at any time.
macro_rules! field {
    ($thread:expr, $field:ident) => {{
        let fields = $thread.0.cast::<$crate::layout::Fields>();
        // SAFETY: the thread is alive, as the module's comment says.
        unsafe { (&raw const (*fields).$field).read_volatile() }
    }};
}
pub(crate) use field;

impl Thread {
    /// Whether a new thread with no hook is laid out as we think.
    pub(crate) fn is_as_expected(self) -> bool {
        const PERIOD: c_int = 0x5a5a_1234;
        if field!(self, frame).addr() != self.0.addr() + offset_of!(Fields, base) {
            return false;
        }
        // SAFETY: without a mask this sets nothing but the count.
        unsafe { ffi::lua_sethook(self.0, std::ptr::null_mut(), 0, PERIOD) };
        field!(self, base).function == field!(self, stack) && field!(self, hook_countdown) == PERIOD
    }

    /// The fields of what may once have been a thread, or never, if it looks like one now.
    pub(crate) fn peek(self) -> Option<Fields> {
        // SAFETY: any bits are valid fields.
        unsafe { os::peek::<Fields>(self.0.addr()) }.filter(|fields| fields.tag == THREAD)
    }

    #[inline]
    pub(crate) fn global(self) -> usize {
        field!(self, global)
    }

    #[inline]
    pub(crate) fn top(self) -> Frame {
        Frame(field!(self, frame))
    }

    pub(crate) fn is_idle(self) -> bool {
        self.top().0.addr() == self.0.addr() + offset_of!(Fields, base)
    }

    /// `lua_sethook` in constant time, except that the period stays and the next count event is `countdown`
    /// instructions away.
    ///
    /// `lua_sethook` sets `trap` in every frame. Only the running one needs it: a call or a return with a hook
    /// set takes it from the mask. The caller gets it too, in case a signal has interrupted a return.
    pub(crate) fn set_hook(self, hook: Hook, mask: c_int, countdown: c_int) {
        let (hook, mask) = if hook.is_null() || mask == 0 { (std::ptr::null_mut(), 0) } else { (hook, mask) };
        let fields = self.0.cast::<Fields>();
        // SAFETY: the thread and its frames are alive, and Lua allows a signal handler to write these fields.
        unsafe {
            (&raw mut (*fields).hook).write_volatile(hook);
            (&raw mut (*fields).hook_countdown).write_volatile(countdown);
            (&raw mut (*fields).hook_mask).write_volatile(mask);
            for Frame(frame) in self.top().and_callers().take(if mask == 0 { 0 } else { 2 }) {
                if (&raw const (*frame).status).read_volatile() & IS_C == 0 {
                    (&raw mut (*frame.cast_mut()).trap).write_volatile(1);
                }
            }
        }
    }

    /// The function of its top frame and the slot after it. A signal can find the frame half made or the
    /// stack on the move, so the values may be garbage, but the place is checked.
    fn top_slots(self) -> Option<[Value; 2]> {
        let stack = field!(self, stack)..field!(self, stack_end);
        // SAFETY: a frame in use is never freed, and a stack has spare slots past its end.
        unsafe {
            let function = (&raw const (*self.top().0).function).read_volatile();
            stack.contains(&function).then(|| function.cast::<[Value; 2]>().read_volatile())
        }
    }

    pub(crate) fn is_in_lua_function(self) -> bool {
        self.top_slots().is_some_and(|[function, _]| function.tag == LUA_CLOSURE)
    }

    /// The threads that the C function on top may have resumed: its first argument and its first upvalue.
    /// This is safe in a signal handler, and the results are only good for [`Thread::peek`].
    pub(crate) fn maybe_resumed(self) -> [Option<Thread>; 2] {
        self.top_slots().map_or([None; 2], coroutines_of)
    }

    /// The coroutine that the library function on top is about to resume. For its call event only.
    pub(crate) fn about_to_resume(self) -> Option<Thread> {
        let [function, argument] = self.top_slots()?;
        if function.tag == C_CLOSURE {
            // SAFETY: in a hook the frame is whole.
            return unsafe { (*function.pointer().cast::<Closure>()).first_upvalue }.thread();
        }
        // Without an argument the slot holds a leftover.
        argument.thread().filter(|_| field!(self, top) > self.top().function().wrapping_add(1))
    }

    /// If the C function on top was called to handle an error's message, the frame that will catch that error.
    /// For its call event only.
    pub(crate) fn catcher(self) -> Option<Frame> {
        let (offset, frame) = (field!(self, message_handler), self.top());
        let handler = field!(self, stack).wrapping_byte_offset(offset);
        // SAFETY: in a hook the frames are whole, and the handler is on the stack.
        let is_handler = offset != 0 && unsafe { (*handler).pointer() == (*frame.function()).pointer() };
        (is_handler && !frame.is_called_outright()).then_some(())?;
        let mut frames = std::iter::successors(Some(frame), |frame| Some(frame.caller()));
        frames.find(|frame| frame.function() < handler)
    }
}

impl Frame {
    #[inline]
    fn function(self) -> *const Value {
        // SAFETY: the frame is alive.
        unsafe { (*self.0).function }
    }

    /// The frame beneath it, which is the base for a thread's first call.
    #[inline]
    pub(crate) fn caller(self) -> Frame {
        // SAFETY: the frame is alive.
        Frame(unsafe { (*self.0).previous })
    }

    /// Whether code has surely asked for this call, as it may for `debug.traceback` while that is the handler.
    fn is_called_outright(self) -> bool {
        let caller = self.caller();
        // SAFETY: both frames are whole. Lua code that has called out has saved its pc.
        unsafe {
            if caller.is_base() || !matches!(caller.code(), Code::Lua { .. }) {
                return (*self.0).results != 1;
            }
            let register_a = usize::from((*(*caller.0).pc.sub(1) >> 7) as u8);
            self.function() == caller.function().wrapping_add(1 + register_a)
        }
    }

    pub(crate) fn is_base(self) -> bool {
        self.caller().0.is_null()
    }

    /// This frame and its callers, without the base.
    pub(crate) fn and_callers(self) -> impl Iterator<Item = Frame> {
        std::iter::successors(Some(self), |frame| Some(frame.caller())).take_while(|frame| !frame.is_base())
    }

    /// What it runs. Not for the base, nor for a signal handler.
    #[inline]
    pub(crate) fn code(self) -> Code {
        // SAFETY: the frame is whole, so its slot holds a function.
        unsafe {
            let function = *self.function();
            let closure = function.pointer().cast::<Closure>();
            match function.tag {
                LUA_CLOSURE => Code::Lua { proto: (*closure).code },
                C_CLOSURE => Code::Closure { closure: closure.cast(), function: (*closure).code },
                LIGHT_C_FUNCTION => Code::Light(function.pointer()),
                // `debug.setlocal` can put anything anywhere.
                _ => Code::Light(std::ptr::null()),
            }
        }
    }

    /// What `lua_getstack` would give for it.
    pub(crate) fn handle(self) -> Debug {
        // SAFETY: all zeros are a valid `lua_Debug`.
        let mut handle: Debug = unsafe { std::mem::zeroed() };
        handle.frame = self;
        handle
    }
}
