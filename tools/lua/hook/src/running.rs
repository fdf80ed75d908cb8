//! Finds the Lua threads that are running on this thread, with no hook to announce them.
//!
//! Each resumer's top frame leads to the coroutine that it has resumed. One that the application resumed
//! itself is looked for in what the interrupted code had at hand. Either lead may be garbage, so it is read
//! in a way that cannot fault, and believed only if it is a thread of an attached state with an error handler
//! on this very C stack. A thread cannot be freed while it has one. Nothing here allocates.

use std::ops::Range;

use crate::layout::{Thread, field};
use crate::state::States;

/// The registers and the top of the C stack of the code that a signal has interrupted.
pub(crate) type Words<'w> = [&'w [usize]; 2];

/// How far above the stack pointer of a fiber its error handler can be. One that is further away is taken to be
/// on the stack of another thread.
const MAX_FIBER_STACK_BYTES: usize = 8 << 20;

pub(crate) struct Finder {
    /// This thread's C stack, as far as it is known.
    stack: Range<usize>,
    /// The last coroutine that was found without a resumer. It may be long gone.
    pub(crate) hint: Option<Thread>,
    /// Set in the signal handler, which may run on an alternate stack.
    pub(crate) interrupted_stack_pointer: Option<usize>,
}

impl Finder {
    pub(crate) fn new(stack: Option<Range<usize>>) -> Self {
        Finder { stack: stack.unwrap_or(1..usize::MAX), hint: None, interrupted_stack_pointer: None }
    }

    fn is_on_our_stack(&self, error_jump: usize) -> bool {
        let here = self.interrupted_stack_pointer.unwrap_or((&raw const error_jump).addr());
        // An application with fibers runs on stacks that the system does not know of.
        let is_on_fiber =
            !self.stack.contains(&here) && error_jump.wrapping_sub(here) < MAX_FIBER_STACK_BYTES;
        self.stack.contains(&error_jump) || is_on_fiber
    }

    /// Where the error handler of a doubtful thread is, if it is running here. The stack grows downwards.
    fn handler_of(&self, states: &States, thread: Thread) -> Option<usize> {
        let fields = thread.peek().filter(|fields| states.contains_key(&fields.global))?;
        Some(fields.error_jump).filter(|jump| self.is_on_our_stack(*jump))
    }

    /// Whether a doubtful thread is running here, or has resumed one that is.
    pub(crate) fn is_active(&self, states: &States, thread: Thread, global: usize) -> bool {
        let Some(state) = states.get(&global).filter(|state| state.is_attached()) else { return false };
        if thread == state.main {
            !thread.is_idle() && self.is_ours(thread)
        } else {
            self.handler_of(states, thread).is_some()
        }
    }

    /// Whether a main thread is not running on another thread of the process.
    pub(crate) fn is_ours(&self, main: Thread) -> bool {
        let jump = field!(main, error_jump);
        jump == 0 || self.is_on_our_stack(jump)
    }

    /// Visits `thread` and each coroutine that is resumed from there, and returns the last.
    fn descend(&self, states: &States, mut thread: Thread, visit: &mut impl FnMut(Thread)) -> Thread {
        loop {
            visit(thread);
            let outer = field!(thread, error_jump).wrapping_sub(1);
            let is_inner = |inner: &Thread| self.handler_of(states, *inner).is_some_and(|jump| jump <= outer);
            let leads = if thread.is_in_lua_function() { [None; 2] } else { thread.maybe_resumed() };
            match leads.into_iter().flatten().find(is_inner) {
                Some(inner) => thread = inner,
                None => return thread,
            }
        }
    }

    /// Visits the active threads of all states, in no order and perhaps more than once.
    pub(crate) fn each(&mut self, states: &States, words: Words, mut visit: impl FnMut(Thread)) {
        let mut is_complete = false;
        for state in states.values() {
            state.tie.with_main(|main| {
                // Idle again: another thread may have left the state, and cleared its error handler, in between.
                if !main.is_idle() && self.is_ours(main) && !main.is_idle() {
                    is_complete |= self.descend(states, main, &mut visit).is_in_lua_function();
                }
            });
        }
        let is_plausible = |word: &&usize| {
            (1 << 16..usize::MAX >> 8).contains(*word) && word.is_multiple_of(8) && !self.stack.contains(word)
        };
        let words = words
            .into_iter()
            .flatten()
            .filter(is_plausible)
            .map(|word| Thread(std::ptr::with_exposed_provenance_mut(*word)));
        let mut hint = self.hint;
        for lead in self.hint.into_iter().chain(words) {
            if !is_complete && self.handler_of(states, lead).is_some() {
                is_complete = self.descend(states, lead, &mut visit).is_in_lua_function();
                hint = Some(lead);
            }
        }
        self.hint = hint;
    }

    /// The active threads, outermost first. `here` is the one that is calling us, if any is.
    pub(crate) fn chain(&mut self, states: &States, here: Option<Thread>) -> Vec<Thread> {
        let mut chain = Vec::from_iter(here);
        self.each(states, Words::default(), |thread| chain.push(thread));
        chain.sort_by_key(|thread| (std::cmp::Reverse(field!(thread, error_jump).wrapping_sub(1)), thread.0));
        chain.dedup();
        chain
    }
}
