//! The [`Hooks`] of each mode.

#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::inline::Caller;
use super::{DispatchLoop, Hooks, Meter, Mode, Probe};
use crate::Callee;
use crate::layout::{BlockHead, Hot, SiteCell, Slot};
use crate::profile::Transfer;

impl Probe {
    /// Runs a dispatch loop to its end, each time with the hooks that are compiled for the current mode.
    pub fn dispatch<L: DispatchLoop>(&mut self, dispatch_loop: &mut L) -> L::Output {
        loop {
            let output = match self.mode() {
                Mode::Off => Cursor::<{ Mode::Off as u32 }>::run(self, dispatch_loop),
                Mode::Sample => Cursor::<{ Mode::Sample as u32 }>::run(self, dispatch_loop),
                Mode::Count => Cursor::<{ Mode::Count as u32 }>::run(self, dispatch_loop),
                Mode::Record => Cursor::<{ Mode::Record as u32 }>::run(self, dispatch_loop),
            };
            if let Some(output) = output {
                return output;
            }
        }
    }
}

/// The hooks of one mode. It caches what a step needs, where the compiler can keep that in registers.
struct Cursor<'p, const MODE: u32> {
    probe: &'p mut Probe,
    /// The probe's; like `sites`, valid until the probe is next lent out.
    hot: *const Hot,
    first_position: u64,
    sites: *const [SiteCell],
    first_site: u32,
}

impl<'p, const MODE: u32> Cursor<'p, MODE> {
    const MODE: Mode = [Mode::Off, Mode::Sample, Mode::Count, Mode::Record][MODE as usize];

    #[inline(always)]
    fn run<L: DispatchLoop>(probe: &'p mut Probe, dispatch_loop: &mut L) -> Option<L::Output> {
        let mut cursor = Self { hot: probe.hot(), probe, first_position: 0, sites: &[], first_site: 0 };
        cursor.refresh();
        dispatch_loop.run(cursor)
    }

    #[inline(always)]
    fn hot(&self) -> &'p Hot {
        // SAFETY: the probe is borrowed, and `refresh` runs each time that someone else has had it.
        unsafe { &*self.hot }
    }

    #[inline(always)]
    fn cell(&self, pc: u32) -> Option<&'p SiteCell> {
        // SAFETY: as for `hot`; a probe never frees a block.
        unsafe { &*self.sites }.get(pc as usize)
    }

    #[inline(always)]
    fn aim(&mut self, callee: Callee, block: Option<&BlockHead>) {
        self.first_position = callee.first_position();
        if Self::MODE >= Mode::Count {
            (self.sites, self.first_site) = block.map_or((&[][..], 0), |block| (block.sites(), block.base));
        }
    }

    /// Aims at the frame that an inline path has just put on top.
    #[inline(always)]
    fn follow(&mut self, frame: &Slot) -> bool {
        // SAFETY: the inline path of a mode succeeds only in that mode.
        self.aim(frame.callee(), (Self::MODE >= Mode::Count).then(|| unsafe { frame.block() }));
        true
    }

    #[inline(always)]
    fn refresh(&mut self) -> bool {
        self.hot = self.probe.hot();
        let (hot, current) = (self.hot(), self.hot().is(Self::MODE));
        self.aim(hot.stack.top().callee(), hot.top_block().filter(|_| current));
        current
    }

    /// Takes one of the probe's own general paths.
    #[inline(always)]
    fn general(&mut self, path: impl FnOnce(&mut Probe)) -> bool {
        std::hint::cold_path();
        path(self.probe);
        self.refresh()
    }
}

impl<const MODE: u32> Hooks for Cursor<'_, MODE> {
    #[inline(always)]
    fn step(&mut self, pc: u32) {
        if Self::MODE != Mode::Off {
            self.hot().position.set(self.first_position + u64::from(pc));
        }
        if Self::MODE >= Mode::Count {
            match self.cell(pc) {
                Some(cell) if self.hot().count(Self::MODE, cell, self.first_site + pc) => {
                    self.probe.turn_page()
                }
                Some(_) => {}
                // No call here: one would make the compiler keep the loop's state in memory.
                None if self.hot().is(Self::MODE) => {
                    _ = self.hot().top_block().inspect(|block| block.strays.add(1))
                }
                None => {}
            }
        }
    }

    #[inline(always)]
    fn taken(&mut self, pc: u32) {
        if self.hot().counts_calls(Self::MODE) {
            self.cell(pc).inspect(|cell| cell.taken.add(1));
        }
    }

    #[inline(always)]
    fn enter(&mut self, callee: impl Into<Callee>) -> bool {
        let callee = callee.into();
        match Self::MODE {
            Mode::Off if self.hot().is_open(Mode::Off) => true,
            mode if mode != Mode::Off
                && let Some(block) = self.hot().try_enter(mode, callee, Caller::Steps) =>
            {
                // SAFETY: it is null, or a block that lives as long as the probe.
                self.aim(callee, (mode >= Mode::Count).then(|| unsafe { &*block }));
                true
            }
            _ => self.general(|probe| probe.call(callee)),
        }
    }

    #[inline(always)]
    fn exit(&mut self) -> bool {
        match Self::MODE {
            Mode::Off if self.hot().is_open(Mode::Off) => true,
            mode if mode != Mode::Off
                && let Some(caller) = self.hot().try_exit(mode, Caller::Steps) =>
            {
                // SAFETY: it is the top frame.
                self.follow(unsafe { &*caller })
            }
            _ => self.general(Probe::leave),
        }
    }

    #[inline(always)]
    fn tail_call(&mut self, callee: impl Into<Callee>) -> bool {
        let callee = callee.into();
        match Self::MODE {
            Mode::Off if self.hot().is_open(Mode::Off) => true,
            mode if mode != Mode::Off && self.hot().try_tail_call(mode, callee) => {
                self.follow(self.hot().stack.top())
            }
            _ => self.general(|probe| probe.transfer(callee, Transfer::TailCall)),
        }
    }

    #[inline(always)]
    fn poll(&mut self) -> bool {
        self.hot().unanswered().is_none() || self.general(Probe::poll)
    }

    #[inline(always)]
    fn with_probe(&mut self, use_probe: impl FnOnce(&mut Probe)) -> bool {
        // `use_probe` may swap the probe for another and then panic, so the refresh must come either way.
        // A drop guard would take the cursor's address, and that alone keeps it out of the registers.
        let probe = &mut *self.probe;
        let outcome = catch_unwind(AssertUnwindSafe(move || use_probe(probe)));
        let current = self.refresh();
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
        current
    }

    #[inline(always)]
    fn measure(&mut self, measure: impl FnOnce(Meter)) {
        if Self::MODE != Mode::Off {
            measure(Meter { hot: self.hot(), probe: self.probe });
        }
    }
}
