//! The two signals that sample a thread, and their handler.

use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::{NonNull, null_mut};
use std::sync::LazyLock;

use corosensei::stack::DefaultStack;

use super::clocks::{TICKED, read_ns};
use super::peek;
use crate::hub::Door;
use crate::pace::Cue;

/// The general registers are within this many words of the start of `mcontext_t`.
const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 16 } else { 33 };
/// The index of the stack pointer among them. On other architectures there is no timer.
pub(super) const STACK_POINTER: Option<usize> = cfg_select! {
    target_arch = "x86_64" => Some(libc::REG_RSP as usize),
    target_arch = "aarch64" => Some(std::mem::offset_of!(libc::mcontext_t, sp) / size_of::<usize>()),
    _ => None,
};
/// How many words at the top of the interrupted stack may hold what was in a register a moment ago.
const SPILLED: usize = 32;
/// The `si_code` of a descriptor that has become readable.
const POLL_IN: c_int = 1;

/// The highest real-time signal that nobody else uses, so that `SIGPROF` stays the application's. One that
/// is blocked may be awaited with `sigwait` or `signalfd`, so it is taken only if all are.
pub(super) static TICK: LazyLock<Option<c_int>> = LazyLock::new(|| {
    let mut signals = Vec::from_iter((libc::SIGRTMIN()..=libc::SIGRTMAX()).rev());
    signals.sort_by_key(|signal| is_blocked(*signal));
    signals.into_iter().find(|signal| take(*signal))
});

/// `SIGURG`, if nobody else handles it. A real-time signal would queue up while a thread blocks it, until the
/// kernel sends a fatal `SIGIO` in its place.
pub(super) static PULSE: LazyLock<Option<c_int>> =
    LazyLock::new(|| Some(libc::SIGURG).filter(|signal| take(*signal)));

/// The handler runs on a stack of its own. The kernel's frame takes nearly half of the 8 KiB alternate stack of a
/// Rust thread, and an unoptimised build needs more than the rest.
const HANDLER_STACK_BYTES: usize = 64 << 10;

/// What the handler needs on one thread.
struct HandlerState {
    door: *const Door,
    stack: DefaultStack,
}

/// The key of each thread's [`HandlerState`]. Rust's thread-locals may allocate after a `dlopen`.
static STATE_KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `key` is valid for writes.
    (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
});

/// Passes the signals of the thread that created it to that thread's [`Door`], until it is dropped.
pub(super) struct SignalRoute {
    key: libc::pthread_key_t,
    state: NonNull<HandlerState>,
}

impl SignalRoute {
    pub(super) fn new(door: &Door) -> Option<Self> {
        let key = (*STATE_KEY)?;
        let stack = DefaultStack::new(HANDLER_STACK_BYTES).ok()?;
        let route = SignalRoute { key, state: Box::into_non_null(Box::new(HandlerState { door, stack })) };
        // SAFETY: the key is ours, a door lasts as long as its thread, and `drop` clears the key.
        (unsafe { libc::pthread_setspecific(key, route.state.as_ptr().cast()) } == 0).then_some(route)
    }
}

impl Drop for SignalRoute {
    fn drop(&mut self) {
        // SAFETY: this is not `Send`, so the only handler that uses `state` runs on this thread. It cannot find
        // it once the key is cleared.
        unsafe {
            if libc::pthread_getspecific(self.key) == self.state.as_ptr().cast() {
                libc::pthread_setspecific(self.key, null_mut());
            }
            drop(Box::from_non_null(self.state));
        }
    }
}

fn is_blocked(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid set.
    unsafe {
        let mut blocked = zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, null_mut(), &mut blocked);
        libc::sigismember(&blocked, signal) == 1
    }
}

pub(super) fn unblock(signal: c_int) {
    // SAFETY: all zeros are a valid set.
    unsafe {
        let mut set = zeroed();
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, null_mut());
    }
}

/// Installs our handler, unless the signal has one or is ignored.
fn take(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid action, and the handler is async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        let is_free =
            libc::sigaction(signal, null_mut(), &mut action) == 0 && action.sa_sigaction == libc::SIG_DFL;
        action.sa_sigaction = handle as *const () as usize;
        // The interrupted stack may be too small for a handler, as a goroutine's is.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        // The handler is not reentrant, and the alternate stack may not hold a second one.
        libc::sigfillset(&mut action.sa_mask);
        is_free && libc::sigaction(signal, &action, null_mut()) == 0
    }
}

extern "C" fn handle(_: c_int, about: &libc::siginfo_t, context: *mut c_void) {
    let Some(&Some(key)) = LazyLock::get(&STATE_KEY) else { return };
    // SAFETY: the key leads to this thread's state, which is not in use because handlers do not nest. `errno` is
    // this thread's, and the kernel passes the interrupted context.
    unsafe {
        let Some(state) = libc::pthread_getspecific(key).cast::<HandlerState>().as_mut() else { return };
        let errno = *libc::__errno_location();
        corosensei::on_stack(&mut state.stack, || answer(&*state.door, about.si_code, context.cast()));
        *libc::__errno_location() = errno;
    }
}

unsafe fn answer(door: &Door, code: c_int, context: *const libc::ucontext_t) -> Option<()> {
    let cue = match code {
        POLL_IN => Cue::Pulse,
        libc::SI_TIMER => {
            let [all_ns, user_ns] = TICKED.map(read_ns);
            Cue::Tick { user_ns, kernel_ns: all_ns.saturating_sub(user_ns) }
        }
        _ => return None,
    };
    let errand = door.pace.borrow_mut().errand(cue, read_ns(libc::CLOCK_THREAD_CPUTIME_ID))?;
    // SAFETY: the context is whole, and any bits are valid words.
    unsafe {
        let registers = std::slice::from_raw_parts((&raw const (*context).uc_mcontext).cast(), REGISTERS);
        let stack_pointer = registers[STACK_POINTER?];
        let spilled = peek::<[usize; SPILLED]>(stack_pointer).unwrap_or([0; SPILLED]);
        door.knock(errand, [registers, &spilled], stack_pointer);
    }
    Some(())
}
