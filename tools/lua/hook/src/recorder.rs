//! One probe, for all the states that one thread has attached to one profiler.

use std::ffi::c_int;
use std::rc::Rc;
use std::sync::Arc;

use opscope::limits::{LEAF_FRAMES, ROOT_FRAMES};
use opscope::{Function, Mode, Name, Probe, Profiler, Stacks, Task, Walk};

use crate::ffi::event;
use crate::follower::{Context, Follower};
use crate::functions::UNKNOWN;
use crate::hooks;
use crate::layout::{Code, Frame, Thread};
use crate::os::Timer;
use crate::pace::Errand;
use crate::running::{Finder, Words};
use crate::state::States;

/// Walking this many frames takes a twentieth of the time between two signals, so it is paid for with one.
const FRAMES_PER_REST: usize = 1 << 14;

/// What was running at a signal. It is empty if that was the application.
struct Stack {
    /// Leaf first.
    functions: Vec<Function>,
    position: Option<(Function, u32)>,
    task: Name,
}

impl Stack {
    const HOST: Stack = Stack { functions: Vec::new(), position: None, task: Name::NONE };

    /// Frees nothing, for the sake of a signal handler.
    fn clear(&mut self) {
        self.functions.clear();
        (self.position, self.task) = (None, Name::NONE);
    }

    fn walk(&self, walk: &mut Walk) {
        self.functions.iter().for_each(|function| walk.push(*function));
        self.position.inspect(|(function, pc)| walk.at(*function, *pc, Name::NONE));
    }
}

pub(crate) struct Recorder {
    pub(crate) profiler: Arc<Profiler>,
    pub(crate) probe: Probe,
    pub(crate) states: States,
    pub(crate) finder: Finder,
    follower: Follower,
    timer: Option<Rc<Timer>>,
    /// Whether hooks report every call. If not, one is armed for each sample.
    pub(crate) is_following: bool,
    /// Whether the timer has asked for a sample since the last event.
    is_due: bool,
    /// Whether it has asked for the stack to be kept.
    must_keep: bool,
    /// The stack for [`Errand::Repeat`].
    kept: Option<Stack>,
    /// Whether a thread has run without our hook while we were following.
    has_gap: bool,
    /// How many signals to let pass before the next sample.
    rest: usize,
}

/// The frame that was on top just before an event.
#[inline(always)]
fn top_before(event: c_int, frame: Frame) -> Frame {
    if event == event::CALL { frame.caller() } else { frame }
}

impl Recorder {
    pub(crate) fn new(profiler: Arc<Profiler>, mut probe: Probe, timer: Option<Rc<Timer>>) -> Self {
        probe.set_stacks(Stacks::Signalled);
        Recorder {
            profiler,
            probe,
            states: States::default(),
            finder: Finder::new(timer.as_ref().map(|timer| timer.stack.clone())),
            follower: Follower::default(),
            timer,
            is_following: false,
            is_due: false,
            must_keep: false,
            kept: None,
            has_gap: false,
            rest: 0,
        }
    }

    #[inline]
    fn following(&mut self) -> (&mut Follower, Context<'_>) {
        let Recorder { profiler, probe, states, finder, follower, .. } = self;
        (follower, Context { profiler, probe, states, finder })
    }

    /// The timer's signal handler. It may not allocate, lock, or use Lua's stacks.
    pub(crate) fn knock(&mut self, errand: Errand, words: Words) {
        let is_probe_free = !self.states.values().any(|state| state.script.is_probe_in_use());
        if self.is_following {
            self.is_due = true;
            // Ending the calls may allocate, so that waits for the next event. Their sampled time ends now.
            if is_probe_free && self.follower.is_stale(&self.states, &self.finder) {
                self.probe.set_stacks(Stacks::Signalled);
                self.probe.submit_from_signal(Name::NONE, |_| {});
            }
            return self.keep_hooks(words);
        }
        if self.rest > 0 {
            self.rest -= 1;
            return;
        }
        // If the last errand still waits for its event, as in a slow C function, the stack has not changed since.
        let is_waiting = self.is_due || self.must_keep;
        if let Some(kept) =
            self.kept.as_ref().filter(|_| errand == Errand::Repeat && !is_waiting && is_probe_free)
        {
            return self.probe.submit_from_signal(kept.task, |walk| kept.walk(walk));
        }
        let mut lead = None;
        self.finder.each(&self.states, words, |thread| {
            hooks::arm(thread, hooks::NEXT_EVENT);
            lead.get_or_insert(thread);
        });
        self.timer.as_ref().inspect(|timer| timer.audit.note_signal(lead));
        let (is_running, keeps) = (lead.is_some() || !is_probe_free, errand == Errand::Keep);
        self.is_due = is_running && (self.is_due || !keeps);
        self.must_keep = is_running && (self.must_keep || keeps);
        match (is_running, keeps) {
            (true, _) => {}
            (false, true) => self.kept.get_or_insert(Stack::HOST).clear(),
            (false, false) => self.probe.submit_from_signal(Name::NONE, |_| {}),
        }
    }

    /// Sets our hook wherever it is missing while we follow calls.
    fn keep_hooks(&mut self, words: Words) {
        self.finder.each(&self.states, words, |thread| self.has_gap |= hooks::arm(thread, hooks::CALLS));
        for state in self.states.values() {
            state.tie.with_main(|main| _ = self.finder.is_ours(main) && hooks::arm(main, hooks::CALLS));
        }
    }

    /// Takes an event that follows straight on from the last one, which also proves that it is ours.
    #[inline(always)]
    pub(crate) fn event_in_step(&mut self, thread: Thread, event: c_int, frame: Frame) -> Option<()> {
        if self.is_due || !self.follower.is_at(top_before(event, frame)) {
            return None;
        }
        self.follow(thread, event, frame);
        Some(())
    }

    pub(crate) fn event(&mut self, thread: Thread, event: c_int, frame: Frame) {
        let top = top_before(event, frame);
        let must_follow = !self.is_following && self.timer.as_ref().is_some_and(|timer| timer.is_unusable());
        if self.is_due || self.must_keep || must_follow {
            self.sample_heap(thread);
            if must_follow {
                // The time since the last sample may be long, and is not this stack's.
                self.probe.submit(|walk| walk.push(UNKNOWN));
            } else if !self.is_following {
                self.sample(thread, top);
            }
            (self.is_due, self.must_keep) = (false, false);
            self.settle(Some(thread));
        }
        if !self.is_following {
            return hooks::disarm(thread);
        }
        let (follower, mut context) = self.following();
        if !follower.is_at(top) {
            follower.realign(&mut context, thread, top);
        }
        self.follow(thread, event, frame);
    }

    #[inline(always)]
    fn follow(&mut self, thread: Thread, event: c_int, frame: Frame) {
        let (follower, mut context) = self.following();
        match event {
            event::CALL | event::TAIL_CALL => {
                follower.call(&mut context, thread, frame, event == event::TAIL_CALL)
            }
            event::RETURN => follower.exit(context.probe),
            _ => {}
        }
    }

    pub(crate) fn sample_heap(&mut self, thread: Thread) {
        if let Some(state) = self.states.get_mut(&thread.global()) {
            state.sample_heap(&mut self.probe);
        }
    }

    /// Takes any change of level, and mends hooks and stack. `here` is the thread that is calling, if any.
    pub(crate) fn settle(&mut self, here: Option<Thread>) {
        self.probe.poll();
        let was_following = self.is_following;
        self.is_following = match (self.probe.mode(), &self.timer) {
            (Mode::Off, Some(_)) => false,
            (Mode::Sample, Some(timer)) => {
                timer.keep_fair();
                timer.is_unusable()
            }
            _ => true,
        };
        if !(was_following || self.is_following) {
            return;
        }
        self.probe.set_stacks(if self.is_following { Stacks::Shadow } else { Stacks::Signalled });
        let mut chain = Vec::new();
        if self.is_following {
            // The caller's own hook is put back by the stand-in for `debug.sethook`, before it misses anything.
            here.map(|here| hooks::arm(here, hooks::CALLS));
            self.keep_hooks(Words::default());
            chain = self.finder.chain(&self.states, here);
        }
        let must_restart = std::mem::take(&mut self.has_gap)
            || was_following != self.is_following
            || self.probe.is_stack_lost();
        let (follower, mut context) = self.following();
        if must_restart {
            follower.restart(&mut context, &chain);
        } else if here.is_none() {
            follower.catch_up(&mut context);
        }
    }

    /// Forgets the states that were detached.
    pub(crate) fn purge(&mut self) {
        if self.is_following {
            let (follower, mut context) = self.following();
            follower.catch_up(&mut context);
        }
        let gone: Vec<_> = self.states.extract_if(.., |_, state| !state.is_attached()).collect();
        // The last state's heap stays as the watermark's final value.
        if !self.states.is_empty() {
            gone.into_iter().for_each(|(_, mut state)| state.set_heap(&mut self.probe, 0));
        }
    }

    /// Every active frame with its thread, from `leaf` to the root.
    fn frames(&mut self, thread: Thread, leaf: Frame) -> Vec<(Thread, Frame)> {
        let chain = self.finder.chain(&self.states, Some(thread));
        let of = |&active: &Thread| {
            let frames =
                self.states.get(&active.global())?.frames(if active == thread { leaf } else { active.top() });
            Some(frames.map(move |frame| (active, frame)))
        };
        chain.iter().rev().filter_map(of).flatten().collect()
    }

    fn sample(&mut self, thread: Thread, leaf: Frame) {
        self.probe.poll();
        if self.probe.mode() == Mode::Off {
            return;
        }
        let stack = self.read(thread, leaf);
        if self.is_due {
            let mut task = Task::named(stack.task);
            self.probe.resume(&mut task);
            self.probe.submit(|walk| stack.walk(walk));
            self.probe.end(&mut task);
        }
        if self.must_keep {
            self.kept = Some(stack);
        }
    }

    fn read(&mut self, thread: Thread, leaf: Frame) -> Stack {
        let frames = self.frames(thread, leaf);
        self.rest = frames.len() / FRAMES_PER_REST;
        let (mut functions, mut position) = (vec![UNKNOWN; frames.len()], None);
        // The root goes first, since a chunk names the functions within it. The middle of a deep stack is cut.
        let is_kept = |index: &usize| *index < LEAF_FRAMES || *index + ROOT_FRAMES >= frames.len();
        for index in (0..frames.len()).rev().filter(is_kept) {
            let (thread, frame) = frames[index];
            let Some(state) = self.states.get_mut(&thread.global()) else { continue };
            functions[index] = state.functions.running(&self.profiler, frame, frame == thread.top());
            if matches!(frame.code(), Code::Lua { .. }) {
                position = Some((index, thread, frame));
            }
        }
        let position = position.and_then(|(index, thread, frame)| {
            Some((functions[index], self.states.get(&thread.global())?.functions.position(frame)?))
        });
        Stack { functions, position, task: self.task_name(&frames) }
    }

    /// The name of the innermost coroutine that has one.
    fn task_name(&self, frames: &[(Thread, Frame)]) -> Name {
        let mut names = frames.chunk_by(|a, b| a.0 == b.0).filter_map(|strand| {
            let thread = strand[0].0;
            Some(self.states.get(&thread.global())?.task_name(thread))
        });
        names.find(|name| *name != Name::NONE).unwrap_or(Name::NONE)
    }

    pub(crate) fn is_inside(&mut self, here: Thread, zone: Function) -> bool {
        self.frames(here, here.top()).into_iter().any(|(thread, frame)| {
            let state = self.states.get(&thread.global()).filter(|_| frame != thread.top());
            state.is_some_and(|state| state.functions.zone(&self.profiler, frame) == Some(zone))
        })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Some(panic) = self.timer.as_ref().and_then(|timer| timer.get_panic()) {
            self.profiler.report_panic(panic);
        }
    }
}
