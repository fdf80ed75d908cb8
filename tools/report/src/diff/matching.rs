//! Which function of the old profile is which of the new.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;

use crate::Report;
use crate::routine::Routine;

/// What can stay the same about a function from one version of a program to the next.
struct Traits<'a> {
    /// Empty for a function that is named after its position, since that changes as it moves.
    name: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    /// A hash of its opcodes and of their lines within it.
    code: u64,
    /// It also covers operands and constants, but is absent in a file of version 1.
    fingerprint: Option<u64>,
}

impl Traits<'_> {
    fn file_name(&self) -> Option<&str> {
        self.file?.rsplit(['/', '\\']).next()
    }
}

fn traits<'a>(report: &'a Report) -> Vec<Traits<'a>> {
    let mut codes = vec![0; report.routines.all().len()];
    for (id, function) in report.symbols.functions() {
        let steps = function
            .instructions
            .iter()
            .map(|it| (&report.symbols[it.opcode], it.line.wrapping_sub(function.line)));
        let code = foldhash::fast::FixedState::default().hash_one(steps.collect::<Vec<_>>());
        let known = &mut codes[report.routines.of(id)];
        *known = code.max(*known);
    }
    let of = |(routine, code): (&'a Routine, u64)| {
        let (name, Routine { file, line, fingerprint, .. }) = (routine.get_base_name(), routine);
        let positional = line.is_some_and(|line| name.ends_with(&format!(":{line}")));
        Traits {
            name: if positional { "" } else { name },
            file: file.as_deref(),
            line: *line,
            code,
            fingerprint: *fingerprint,
        }
    };
    report.routines.all().iter().zip(codes).map(of).collect()
}

/// For each routine of the old profile, the routine that it is in the new one.
///
/// Likenesses are tried from the strictest to the loosest. Those that are alike are paired in the order of
/// their lines, but only if there are as many on both sides.
pub(super) fn counterparts(old: &Report, new: &Report) -> Vec<Option<usize>> {
    let sides = [traits(old), traits(new)];
    let mut pairs = Pairs { matched: sides.each_ref().map(|side| vec![None; side.len()]), sides: &sides };
    pairs.by(|it| (it.name, it.file, it.code, it.fingerprint));
    pairs.by(|it| (it.name, it.file, it.code));
    pairs.by(|it| (it.name, it.file));
    pairs.by(|it| (it.name, it.file, it.line));
    pairs.by(|it| (it.name, it.file_name(), it.code, it.fingerprint));
    pairs.by(|it| (it.name, it.file_name(), it.code));
    pairs.by(|it| (it.name, it.file_name()));
    pairs.by(|it| (it.name, it.code));
    pairs.by(|it| it.name);
    let [of_old, _] = pairs.matched;
    of_old
}

struct Pairs<'a> {
    sides: &'a [Vec<Traits<'a>>; 2],
    matched: [Vec<Option<usize>>; 2],
}

impl<'a> Pairs<'a> {
    fn by<K: Hash + Eq>(&mut self, likeness: impl Fn(&'a Traits<'a>) -> K) {
        let mut alike = HashMap::<K, [Vec<_>; 2]>::default();
        for (side, routines) in self.sides.iter().enumerate() {
            for (at, it) in routines.iter().enumerate().filter(|(at, _)| self.matched[side][*at].is_none()) {
                alike.entry(likeness(it)).or_default()[side].push((it.file, it.line, at));
            }
        }
        for [mut old, mut new] in alike.into_values().filter(|[old, new]| old.len() == new.len()) {
            old.sort_unstable();
            new.sort_unstable();
            for ((.., old), (.., new)) in old.into_iter().zip(new) {
                (self.matched[0][old], self.matched[1][new]) = (Some(new), Some(old));
            }
        }
    }
}
