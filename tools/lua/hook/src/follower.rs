//! Keeps the probe's stack in step with Lua's, from call and return events.
//!
//! No event reports an error, a yield or a resume. But each event comes with Lua's own record of the frame,
//! so one comparison of addresses shows whether anything else has happened since the last. After an error that
//! the application catches there may be no next event, so the return of its message handler ends the calls.

use foldhash::HashMap;
use opscope::{Probe, Profiler, Task};

use crate::functions::Effect;
use crate::layout::{Frame, Thread};
use crate::running::Finder;
use crate::state::States;
use crate::{ffi, hooks};

/// Past this many suspended coroutines, all are forgotten: no event says that one was abandoned.
/// One that goes on after all has its stack read again.
const PARKED: usize = 1 << 16;

/// What following needs from the recorder.
pub(crate) struct Context<'r> {
    pub(crate) profiler: &'r Profiler,
    pub(crate) probe: &'r mut Probe,
    pub(crate) states: &'r mut States,
    pub(crate) finder: &'r Finder,
}

#[derive(Default)]
struct Coroutine {
    task: Task,
    /// Its frames, while it is suspended.
    frames: Vec<Frame>,
}

/// An active thread's part of the stack.
struct Strand {
    thread: Thread,
    global: usize,
    base: usize,
    /// `None` for a main thread.
    coroutine: Option<Box<Coroutine>>,
}

#[derive(Default)]
pub(crate) struct Follower {
    /// One for each frame on the probe's stack.
    frames: Vec<Frame>,
    /// Outermost first.
    strands: Vec<Strand>,
    parked: HashMap<Thread, Box<Coroutine>>,
    /// The coroutine that the last resuming call was for, and the depth of that call.
    expected: Option<(Thread, usize)>,
    /// The frame of a message handler that is running, and that of the call which will catch its error.
    thrown: Option<(Frame, Frame)>,
    /// Where the state of the last call is among the recorder's.
    state: usize,
}

impl Follower {
    #[inline(always)]
    pub(crate) fn call(&mut self, cx: &mut Context, thread: Thread, frame: Frame, is_tail: bool) {
        let global = thread.global();
        if cx.states.get_index(self.state).is_none_or(|(known, _)| *known != global) {
            self.state = cx.states.get_index_of(&global).unwrap_or(usize::MAX);
        }
        let Some((_, state)) = cx.states.get_index_mut(self.state) else { return };
        if !state.is_attached() {
            return;
        }
        let (function, effect) = state.functions.called(cx.profiler, frame);
        if is_tail {
            return cx.probe.tail_call(function);
        }
        self.frames.push(frame);
        cx.probe.enter(function);
        if effect != Effect::None {
            self.switch(cx, thread, effect);
        }
    }

    #[inline(always)]
    pub(crate) fn exit(&mut self, probe: &mut Probe) {
        let base = self.strands.last().map_or(0, |strand| strand.base);
        if self.frames.len() > base {
            let ended = self.frames.pop();
            probe.exit();
            if let Some((_, catcher)) = self.thrown.take_if(|(handler, _)| ended == Some(*handler)) {
                self.cut_back(probe, base, catcher);
            }
        }
        if self.frames.len() == base {
            self.leave(probe, false);
        }
    }

    #[inline(always)]
    pub(crate) fn is_at(&self, top: Frame) -> bool {
        self.frames.last() == Some(&top)
    }

    #[inline(never)]
    fn switch(&mut self, cx: &mut Context, thread: Thread, effect: Effect) {
        if effect == Effect::MayHandle {
            self.thrown = thread.catcher().map(|catcher| (thread.top(), catcher)).or(self.thrown);
        } else if effect == Effect::Resumes {
            self.expected = thread.about_to_resume().map(|coroutine| (coroutine, self.frames.len()));
            // It may be older than our hooks.
            self.expected.map(|(coroutine, _)| hooks::arm(coroutine, hooks::CALLS));
        // SAFETY: the thread is running.
        } else if unsafe { ffi::lua_isyieldable(thread.0) } != 0 {
            // If the application resumed it, the next event may be a long way off.
            self.leave(cx.probe, true);
        }
    }

    /// Makes `top`, a frame of the running `thread` or its base, the top of the stack.
    pub(crate) fn realign(&mut self, cx: &mut Context, thread: Thread, top: Frame) {
        let is_expected = self.expected.take() == Some((thread, self.frames.len()));
        if self.strands.iter().any(|strand| strand.thread == thread) {
            while self.strands.last().is_some_and(|strand| strand.thread != thread) {
                self.leave_unseen(cx.probe);
            }
        } else {
            if !is_expected {
                self.catch_up(cx);
            }
            self.join(cx, thread, top);
        }
        self.align(cx, top);
    }

    /// Drops what has ended without an event: threads that have stopped, and frames that an error took.
    pub(crate) fn catch_up(&mut self, cx: &mut Context) {
        while let Some(&Strand { thread, global, .. }) = self.strands.last() {
            if cx.finder.is_active(cx.states, thread, global) {
                return self.align(cx, thread.top());
            }
            self.leave_unseen(cx.probe);
        }
    }

    fn join(&mut self, cx: &mut Context, thread: Thread, top: Frame) {
        let (global, base) = (thread.global(), self.frames.len());
        let coroutine = cx.states.get(&global).filter(|state| state.main != thread).map(|state| {
            let mut coroutine = self.parked.remove(&thread).unwrap_or_default();
            // Otherwise it is being closed, or is a new one where an abandoned one was.
            if coroutine.frames.last() == Some(&top) {
                self.frames.append(&mut coroutine.frames);
            } else {
                coroutine.frames.clear();
                coroutine.task.clear();
            }
            coroutine.task.rename(state.task_name(thread));
            cx.probe.resume(&mut coroutine.task);
            coroutine
        });
        self.strands.push(Strand { thread, global, base, coroutine });
    }

    /// Makes `top` the last frame of the innermost strand.
    fn align(&mut self, cx: &mut Context, top: Frame) {
        let Some(&Strand { thread, global, base, .. }) = self.strands.last() else { return };
        self.thrown = None;
        if let (false, Some(state)) = (self.cut_back(cx.probe, base, top), cx.states.get_mut(&global)) {
            self.frames.extend(state.frames(top));
            self.frames[base..].reverse();
            for &frame in &self.frames[base..] {
                cx.probe.restore(state.functions.running(cx.profiler, frame, frame == thread.top()));
            }
        }
    }

    /// Ends the frames above `top`, and says whether it is one of those from `base` on. If not, all those end.
    #[inline(never)]
    fn cut_back(&mut self, probe: &mut Probe, base: usize, top: Frame) -> bool {
        let known = self.frames[base..].iter().rposition(|frame| *frame == top);
        self.frames.truncate(base + known.map_or(0, |index| index + 1));
        probe.unwind(self.frames.len());
        known.is_some()
    }

    /// Whether an error has taken all the frames without any event. This is safe in a signal handler.
    pub(crate) fn is_stale(&self, states: &States, finder: &Finder) -> bool {
        let Some(&Strand { thread, global, .. }) = self.strands.first() else { return false };
        let mut is_stale = false;
        if let Some(state) = states.get(&global) {
            state.tie.with_main(|_| is_stale = !finder.is_active(states, thread, global));
        }
        is_stale
    }

    /// The innermost thread has stopped without an event: by an error, or by a yield from C or from a hook.
    fn leave_unseen(&mut self, probe: &mut Probe) {
        let coroutine = self.strands.last().filter(|strand| strand.coroutine.is_some());
        let fields = coroutine.and_then(|strand| strand.thread.peek());
        self.leave(probe, fields.is_some_and(|fields| fields.has_yielded()));
    }

    #[inline(never)]
    fn leave(&mut self, probe: &mut Probe, will_go_on: bool) {
        let Some(Strand { thread, base, coroutine, .. }) = self.strands.pop() else { return };
        let frames = self.frames.drain(base..);
        match coroutine {
            None => probe.unwind(base),
            Some(mut coroutine) if will_go_on => {
                coroutine.frames.extend(frames);
                probe.suspend(&mut coroutine.task);
                if self.parked.len() >= PARKED {
                    self.parked.clear();
                }
                self.parked.insert(thread, coroutine);
            }
            Some(mut coroutine) => probe.end(&mut coroutine.task),
        }
    }

    /// Starts again from these active threads, outermost first, because events were missed.
    pub(crate) fn restart(&mut self, cx: &mut Context, chain: &[Thread]) {
        *self = Follower::default();
        cx.probe.clear_stack();
        for &thread in chain.iter().filter(|thread| !thread.is_idle()) {
            self.join(cx, thread, thread.top());
            self.align(cx, thread.top());
        }
    }
}
