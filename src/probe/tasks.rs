//! Coroutines: a task's frames sit on its resumer's while it runs, and in the [`Task`] while it does not.

#![allow(unsafe_code)]

use std::sync::Arc;

use super::blocks::BlockRef;
use super::frames::Leaving;
use super::stopwatch::Lap;
use super::{Mode, Probe};
use crate::layout::BlockHead;
use crate::profile::Event;
use crate::symbols::{Marker, ThreadId};
use crate::sync::OwnPtr;
use crate::{Callee, Name};

/// The frames of a coroutine, fiber or green thread. The host keeps one beside each of its own.
///
/// A task can be suspended on one thread and resumed on another. A switch takes time in proportion to
/// the task's own depth.
#[derive(Debug, Default)]
pub struct Task {
    name: u32,
    state: State,
    frames: Vec<Saved>,
    position: u64,
    /// Whether each frame points at its block in the probe `home`.
    has_blocks: bool,
    /// The probe that it last ran on.
    home: Option<Arc<ThreadId>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Suspended,
    /// Its home knows it by this ticket.
    Running(u64),
    /// It ran while the profiler was off, so its frames are unknown.
    Lost,
}

#[derive(Debug)]
struct Saved {
    callee: Callee,
    position: u64,
    block: OwnPtr<BlockHead>,
    lap: Lap,
}

impl Task {
    /// A task that has not started.
    pub fn new() -> Self {
        Task::default()
    }

    /// A task whose time is shown under `name`, on whichever threads it runs.
    pub fn named(name: Name) -> Self {
        Task { name: name.0, ..Task::default() }
    }

    /// Sets the name from the next resume on, and returns the old one.
    pub fn rename(&mut self, name: Name) -> Name {
        Name(std::mem::replace(&mut self.name, name.0))
    }

    /// Forgets its frames, so that the host can use it again or [`restore`](Probe::restore) them.
    #[inline]
    pub fn clear(&mut self) {
        self.frames.clear();
        self.state = State::Suspended;
    }
}

struct Running {
    ticket: u64,
    /// The depth of the stack beneath it.
    base: usize,
    /// Whether its first frame is `[unknown]`, which absorbs the exits of frames that we never saw.
    lost: bool,
    outer_name: u64,
    outer_floor: usize,
}

#[derive(Default)]
pub(super) struct Tasks {
    /// Innermost last.
    running: Vec<Running>,
    next_ticket: u64,
    /// Tasks with an earlier ticket were running when the stack was forgotten.
    first_valid_ticket: u64,
    /// The depth at which the innermost one's own frames end.
    floor: usize,
}

impl Tasks {
    #[inline(always)]
    pub(super) fn floor(&self) -> usize {
        self.floor
    }

    pub(super) fn any_lost(&self) -> bool {
        self.running.iter().any(|running| running.lost)
    }
}

impl Probe {
    /// A task starts or goes on. Its frames go on top of the current stack; to switch between peers,
    /// suspend one and then resume the other.
    #[inline]
    pub fn resume(&mut self, task: &mut Task) {
        if !self.try_resume(task) {
            self.resume_generally(task);
        }
    }

    /// Whether frames can be moved without any timing, event or answer to the sampler.
    #[inline(always)]
    fn switches_plainly(&self, task: &Task) -> bool {
        (self.hot().is_open(Mode::Sample) || self.hot().is_open(Mode::Count)) && self.is_home_of(task)
    }

    #[inline(always)]
    fn try_resume(&mut self, task: &mut Task) -> bool {
        let stack = &self.station.hot.stack;
        let base = stack.depth();
        let ready = task.state == State::Suspended && (task.has_blocks || !self.settings.blocks);
        if !(ready && self.switches_plainly(task) && (base + task.frames.len()) as u64 <= stack.ceiling.get())
        {
            return false;
        }
        let resumer = stack.top().block.get();
        for saved in &task.frames {
            // SAFETY: there is room up to the ceiling.
            let slot = unsafe { stack.push(stack.state(), saved.callee) };
            slot.position.set(saved.position);
            slot.block.set(saved.block.get());
        }
        self.run(task, base, resumer);
        true
    }

    /// Notes that a task runs, now that its frames are on the stack above `base`.
    #[inline(always)]
    fn run(&mut self, task: &mut Task, base: usize, resumer: BlockRef) {
        let hot = &self.station.hot;
        let mut lost = false;
        if let Some(first) = hot.stack.slots().get(base + 1) {
            lost = first.callee() == Callee::marker(Marker::Unknown);
            // The first frame's caller is the resumer, whose position is still the current one.
            first.position.set(hot.position.get());
            hot.position.set(task.position);
            if self.settings.counting && hot.stack.top().block.get() != resumer {
                self.block(hot.stack.top().block.get()).head.returns.add(1);
            }
        }
        let (ticket, outer_name, outer_floor) =
            (self.tasks.next_ticket, self.station.task.get(), self.tasks.floor);
        self.tasks.next_ticket += 1;
        self.tasks.running.push(Running { ticket, base, lost, outer_name, outer_floor });
        self.tasks.floor = base + usize::from(lost);
        self.set_floor();
        task.state = State::Running(ticket);
        if task.name != 0 {
            self.station.task.set(u64::from(task.name));
        }
        if lost {
            self.unsettle();
        }
    }

    #[inline(never)]
    fn resume_generally(&mut self, task: &mut Task) {
        if !self.attend() {
            task.state = State::Lost;
            return;
        }
        let (now, name) = (self.stamp(), Name(task.name).id());
        if !self.is_home_of(task) {
            self.adopt(task, now);
        }
        if task.state != State::Suspended {
            task.frames.clear();
            let callee = Callee::marker(Marker::Unknown);
            task.frames.push(Saved { callee, position: 0, block: OwnPtr::default(), lap: Lap::UNSEEN });
        }
        self.write_event(Event::Resume { task: name }, now);
        let (base, resumer) = (self.depth(), self.hot().stack.top().block.get());
        for saved in &task.frames {
            let block = if task.has_blocks { saved.block.get() } else { std::ptr::null() };
            self.put_back(saved.callee, block, saved.lap, now);
            self.hot().stack.top().position.set(saved.position);
        }
        self.run(task, base, resumer);
    }

    /// A task yields, or has returned from its last frame. Its frames leave the stack and stop taking time.
    #[inline]
    pub fn suspend(&mut self, task: &mut Task) {
        match self.tasks.running.last() {
            Some(&Running { ticket, base, .. })
                if task.state == State::Running(ticket) && self.switches_plainly(task) =>
            {
                self.save(task, base, |_| Lap::UNSEEN);
                self.keep_tasks(self.tasks.running.len() - 1);
                self.pop_to(base, Leaving::Paused, 0);
            }
            _ => self.set_aside(task, Leaving::Paused),
        }
    }

    /// Copies the frames above `base` into their task. `lap` is given each one's index on the stopwatch.
    #[inline(always)]
    fn save(&self, task: &mut Task, base: usize, lap: impl Fn(usize) -> Lap) {
        task.clear();
        let frames = self.hot().stack.slots().get(base + 1..).unwrap_or_default();
        task.frames.extend(frames.iter().enumerate().map(|(index, slot)| Saved {
            callee: slot.callee(),
            position: slot.position.get(),
            block: OwnPtr::new(slot.block.get()),
            lap: lap(base + index),
        }));
        (task.position, task.has_blocks) = (self.hot().position.get(), self.settings.blocks);
    }

    /// A task is over, and any frames that it still has are abandoned, as by an error.
    pub fn end(&mut self, task: &mut Task) {
        self.set_aside(task, Leaving::Ended);
        task.clear();
    }

    #[inline(never)]
    fn set_aside(&mut self, task: &mut Task, leaving: Leaving) {
        let state = std::mem::replace(&mut task.state, State::Lost);
        if !self.attend() {
            return;
        }
        let ticket = match state {
            State::Running(ticket) if self.is_home_of(task) && ticket >= self.tasks.first_valid_ticket => {
                ticket
            }
            State::Suspended => {
                task.state = state;
                return self.misuse();
            }
            // We never saw where its frames begin, so we cannot tell what is left.
            _ => return self.forget_frames(Marker::Unknown),
        };
        task.clear();
        // If it is not running any more, an unwind has already taken its frames.
        let Some(index) = self.tasks.running.iter().rposition(|running| running.ticket == ticket) else {
            return;
        };
        let (base, now) = (self.tasks.running[index].base, self.stamp());
        if leaving == Leaving::Paused {
            self.save(task, base, |index| self.call_watch.lap(index, now));
        }
        self.keep_tasks(index);
        self.pop_to(base, leaving, now);
        self.write_event(Event::Suspend { task: Name(task.name).id(), depth: base as u32 }, now);
    }

    #[inline(always)]
    fn is_home_of(&self, task: &Task) -> bool {
        task.home.as_ref().is_some_and(|home| Arc::ptr_eq(home, &self.thread))
    }

    #[cold]
    fn adopt(&mut self, task: &mut Task, now: u64) {
        task.has_blocks = false;
        if let Some(from) = task.home.replace(self.thread.clone()) {
            self.write_event(Event::Moved { task: Name(task.name).id(), from: *from }, now);
        }
    }

    /// Drops all but the outermost `count` running tasks.
    #[inline(always)]
    fn keep_tasks(&mut self, count: usize) {
        if let Some(first) = self.tasks.running.get(count) {
            self.station.task.set(first.outer_name);
            self.tasks.floor = first.outer_floor;
            self.tasks.running.truncate(count);
        }
        self.set_floor();
    }

    pub(super) fn abandon_tasks_above(&mut self, depth: usize) {
        self.keep_tasks(self.tasks.running.partition_point(|running| running.base <= depth));
    }

    pub(super) fn forget_tasks(&mut self) {
        self.keep_tasks(0);
        self.tasks.first_valid_ticket = self.tasks.next_ticket;
    }
}
