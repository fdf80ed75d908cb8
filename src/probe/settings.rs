//! How a thread answers the sampler, and takes a change of level.

use std::sync::atomic::Ordering::Relaxed;

use super::{Mode, Probe, Stacks};
use crate::ring::message::Message;
use crate::shared::Control;
use crate::symbols::Marker;
use crate::{Level, os};

/// What this thread records now.
#[derive(Clone, Copy, Default)]
pub(super) struct Settings {
    control: Option<Control>,
    /// Whether it keeps a stack at all.
    pub(super) on: bool,
    /// Whether frames point at counters.
    pub(super) blocks: bool,
    pub(super) counting: bool,
    pub(super) timing: bool,
    /// Whether it writes the tape.
    pub(super) taping: bool,
    /// Whether it sends the tape to the sampler.
    pub(super) tracing: bool,
}

impl From<Control> for Settings {
    fn from(control: Control) -> Self {
        let Control { level, history, .. } = control;
        Settings {
            control: Some(control),
            on: history || level > Level::Off,
            blocks: history || level >= Level::Count,
            counting: level >= Level::Count,
            timing: level >= Level::Time,
            taping: history || level == Level::Trace,
            tracing: level == Level::Trace,
        }
    }
}

impl Probe {
    /// Answers the sampler and takes any change of level.
    ///
    /// Every call and return does this anyway. Put it at backward jumps too, so that a change of level
    /// reaches a thread in a long loop.
    #[inline]
    pub fn poll(&mut self) {
        self.attend();
    }

    /// What [`step`](Self::step) does now.
    pub fn mode(&self) -> Mode {
        match self.settings {
            Settings { taping: true, .. } => Mode::Record,
            Settings { counting: true, .. } => Mode::Count,
            Settings { on: true, .. } => Mode::Sample,
            _ => Mode::Off,
        }
    }

    /// Lowers the flag if it is up, and says whether anything is being recorded.
    #[inline(always)]
    pub(super) fn attend(&mut self) -> bool {
        if let Some(request) = self.hot().unanswered() {
            self.answer(request);
        }
        self.settings.on
    }

    pub(super) fn begin(&mut self, control: Control) {
        // A new probe has missed no frames, unless it begins switched off.
        self.settings.on = true;
        self.apply(control);
        self.lower(super::handshake::FIRST_REQUEST);
    }

    #[cold]
    fn answer(&mut self, request: u64) {
        // A probe can move to another thread, whose CPU clock is then the one to read.
        if self.caller.is_some_and(|caller| caller != os::current_thread_token()) {
            self.caller = Some(os::current_thread_token());
            self.station.os_thread.set(os::this_thread());
        }
        self.take_control();
        if self.settings.on && self.station.stacks() == Stacks::Shadow {
            self.send_with_stack(Message::Stack { request, context: self.station.context(), at: None });
        }
        self.mend_trace();
        self.lower(request);
    }

    pub(super) fn take_control(&mut self) {
        let control = self.shared.control();
        if self.settings.control != Some(control) {
            self.apply(control);
        }
    }

    pub(super) fn lower(&mut self, request: u64) {
        let Settings { on, timing, taping, .. } = self.settings;
        // A history of a host without steps is made of its calls, which only the general path records.
        let plain = !on || !(self.costs.in_use() || (taping && !self.shared.options.counts_bytecodes));
        for (mode, gate) in self.hot().gates.iter().enumerate() {
            gate.set(if plain && !timing && mode == self.mode() as usize { request } else { 0 });
        }
        self.timed_gate = if plain && timing && !taping { request } else { 0 };
        self.hot().lower(request);
    }

    /// Like a gate of the inline paths, for the calls that need no more than that of `Count`, and the clock.
    #[inline(always)]
    pub(super) fn is_timed_gate_open(&self) -> bool {
        self.hot().request.load(Relaxed) == self.timed_gate
    }

    /// Sends every call down the general path until the flag is next lowered.
    pub(super) fn close_gates(&mut self) {
        self.timed_gate = 0;
        self.hot().gates.iter().for_each(|gate| gate.set(0));
    }

    fn apply(&mut self, control: Control) {
        let (old, new) = (self.settings, Settings::from(control));
        let reset = old.control.is_some_and(|old| old.resets != control.resets);
        self.close_gates();
        if reset {
            self.reset_watches();
        } else if !new.timing {
            self.stop_watches();
        }
        self.ship();
        self.settings = new;
        if !new.on {
            self.forget_frames(Marker::Unknown);
        } else if new.blocks && !old.blocks {
            self.find_all_blocks();
        }
        if new.timing && (reset || !old.timing) {
            self.start_watches();
        }
        if new.tracing != old.tracing {
            self.switch_trace();
        }

        let hot = self.hot();
        hot.counts_sites.set(u64::from(new.counting && !new.tracing));
        hot.counts_edges.set(u64::from(new.counting));
        hot.mode.set(self.mode() as u64);
        if reset || (new.on && !old.on) {
            self.restart_peaks(reset);
        }
        self.unsettle();
        self.station.resets.set(u64::from(control.resets));
    }

    /// Tells a host that compiles its loop once for each mode to choose again.
    pub(super) fn unsettle(&self) {
        self.hot().settled.set(u64::MAX);
    }

    pub(crate) fn settle(&mut self) -> Mode {
        self.hot().settled.set(self.mode() as u64);
        self.mode()
    }
}
