//! What every view starts from: a profile, what was asked for, and which figures were measured.

use std::hash::Hash;

use foldhash::HashMap;
use opscope::profile::{Call, Coverage, Site, Totals, Transfer};
use opscope::symbols::{FunctionId, Instruction, Marker, Symbols, ThreadId};
use opscope::{Kind, Level, Profile};
use regex_lite::Regex;

use crate::figures::{Heat, add_up, percent, sum};
use crate::routine::{Routine, Routines};
use crate::sources::Sources;
use crate::table::Layout;
use crate::text::Paint;

/// What to show. Each view heeds the fields that apply to it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only the functions whose name matches, with their lines, opcodes and calls.
    pub name: Option<Regex>,
    /// Write at most so many rows.
    pub limit: Option<usize>,
    /// Grow the `tree` from the leaves towards their callers.
    pub bottom_up: bool,
    /// In stacks, fold each recursive call into the outermost call of that function.
    pub fold_recursion: bool,
    /// Leave out the branches of the `tree` that have less than this share of the time.
    pub min_percent: f64,
    /// In `source`, follow each line with its bytecodes.
    pub bytecodes: bool,
    /// Colour the text with ANSI escapes.
    pub color: bool,
}

/// A profile, ready to be viewed. It has a method for each [`View`](crate::View), which gives typed rows.
#[derive(Debug)]
pub struct Report<'a> {
    pub(crate) profile: &'a Profile,
    pub(crate) symbols: &'a Symbols,
    pub(crate) totals: &'a Totals,
    pub(crate) options: Options,
    pub(crate) routines: Routines,
    pub(crate) sources: Sources<'a>,
    /// By routine: whether [`Options::name`] lets it through.
    pub(crate) shown: Vec<bool>,
    /// The time of all threads together, which shares are taken of.
    pub(crate) wall_ns: u64,
    pub(crate) has_cpu: bool,
    pub(crate) has_calls: bool,
    pub(crate) has_bytecodes: bool,
}

impl<'a> Report<'a> {
    /// A report on all of a profile.
    pub fn new(profile: &'a Profile) -> Self {
        Self::with(profile, Options::default())
    }

    /// A report with options.
    pub fn with(profile: &'a Profile, options: Options) -> Self {
        let (symbols, totals) = (profile.symbols(), profile.totals());
        let sources = Sources::of(profile);
        let routines = Routines::new(profile, &sources);
        let matches = |routine: &Routine| options.name.as_ref().is_none_or(|name| routine.matches(name));
        let accounted = sum(totals.threads.values().map(|account| account.wall_ns));
        Report {
            shown: routines.all().iter().map(matches).collect(),
            wall_ns: accounted.max(sum(totals.signatures.values().map(|weight| weight.wall_ns))),
            has_cpu: profile.has_cpu_time(),
            // A host that only lets its stack be walked reports no calls, at any level.
            has_calls: profile.coverage(Level::Count) > Coverage::Absent && !totals.calls.is_empty(),
            has_bytecodes: profile.bytecode_coverage() > Coverage::Absent,
            sources,
            profile,
            symbols,
            totals,
            options,
            routines,
        }
    }

    pub(crate) fn shows(&self, function: FunctionId) -> bool {
        self.shown[self.routines.of(function)]
    }

    pub(crate) fn routine(&self, function: FunctionId) -> &Routine {
        &self.routines[self.routines.of(function)]
    }

    /// The routine that stands for calls from outside the guest.
    pub(crate) fn host_routine(&self) -> Option<usize> {
        self.routines.all().iter().position(|it| it.kind == Kind::Marker && it.name == Marker::Host.name())
    }

    pub(crate) fn row_limit(&self) -> usize {
        self.options.limit.unwrap_or(usize::MAX)
    }

    pub(crate) fn thread(&self, thread: ThreadId) -> String {
        self.symbols[thread].name.clone()
    }

    /// The source line of an instruction, if it is known.
    pub(crate) fn line_at(&self, function: FunctionId, pc: u32) -> Option<u32> {
        self.symbols[function].instruction(pc).and_then(line_of)
    }

    /// The samples and the counts of the shown instructions.
    pub(crate) fn heats(&self) -> impl Iterator<Item = (&Site, Heat)> {
        let sampled = self.totals.positions.iter().map(|(site, &weight)| (site, Heat { weight, count: 0 }));
        let counted =
            self.totals.sites.iter().map(|(site, &count)| (site, Heat { count, ..Heat::default() }));
        sampled.chain(counted).filter(|(site, _)| self.shows(site.frame.function))
    }

    /// The same, added up by any key.
    pub(crate) fn heat_by<K: Hash + Eq>(&self, key: impl Fn(&Site) -> K) -> HashMap<K, Heat> {
        add_up(self.heats().map(|(site, heat)| (key(site), heat)))
    }

    /// The counts of calls and tail calls. To resume a generator is not to call it.
    pub(crate) fn call_counts(&self) -> impl Iterator<Item = (&'a Call, u64)> + use<'a> {
        let calls = self.totals.calls.iter().filter(|(call, _)| call.transfer != Transfer::Resume);
        calls.map(|(call, &count)| (call, count))
    }

    /// The calls of the shown functions.
    pub(crate) fn all_calls(&self) -> u64 {
        sum(self.call_counts().filter(|(call, _)| self.shows(call.callee.function)).map(|(_, count)| count))
    }

    /// The samples of all threads.
    pub(crate) fn all_samples(&self) -> u64 {
        sum(self.totals.signatures.values().map(|weight| weight.samples))
    }

    /// The CPU time of all threads, if it was measured.
    pub(crate) fn all_cpu_ns(&self) -> Option<u64> {
        self.cpu(sum(self.totals.threads.values().map(|account| account.cpu_ns)))
    }

    /// The bytecodes that were counted, in all functions.
    pub(crate) fn all_bytecodes(&self) -> u64 {
        sum(self.totals.sites.values().copied())
    }

    /// A share of the time of all threads.
    pub(crate) fn share(&self, ns: u64) -> Option<f64> {
        percent(ns.min(self.wall_ns), self.wall_ns)
    }

    pub(crate) fn cpu(&self, ns: u64) -> Option<u64> {
        self.has_cpu.then_some(ns)
    }

    pub(crate) fn bytecodes(&self, count: u64) -> Option<u64> {
        self.has_bytecodes.then_some(count)
    }

    pub(crate) fn paint(&self) -> Paint {
        Paint(self.options.color)
    }

    pub(crate) fn layout<'c>(&self, columns: &'c str) -> Layout<'c> {
        Layout { columns, width: 64, paint: self.paint() }
    }
}

pub(crate) fn line_of(instruction: &Instruction) -> Option<u32> {
    (instruction.line > 0).then_some(instruction.line)
}
