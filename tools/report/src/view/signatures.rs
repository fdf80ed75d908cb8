//! The histogram by leaf frame.

use std::collections::BTreeMap;

use opscope::profile::Tally;
use opscope::symbols::Frame;

use crate::Report;
use crate::figures::{Heat, add_up};
use crate::table::row;

row! {
    /// A function with the class of its receiver.
    SignatureRow {
        /// `Receiver(DefiningClass)>>selector`, ending in `[]` for a block; for a plain function, its name.
        signature: String,
        /// Samples that found it innermost.
        samples: u64,
        /// Bytecodes executed in it.
        count: Option<u64>,
        /// How often a thread moved into it from another signature, by a call, a return or a switch.
        changes: Option<u64>,
        /// Sampled time while it was innermost.
        self_ns: u64,
        /// The file that defines the function.
        file: Option<String>,
        /// The line of its definition.
        line: Option<u32>,
    }
}

impl Report<'_> {
    /// The signatures that ran, sorted by signature.
    pub fn signatures(&self) -> Vec<SignatureRow> {
        let sampled = (self.totals.signatures.iter())
            .map(|(signature, &weight)| (self.symbols[signature.stack].frame, Heat { weight, count: 0 }));
        let counted =
            self.totals.sites.iter().map(|(site, &count)| (site.frame, Heat { count, ..Heat::default() }));
        let changes = add_up(self.totals.changes.iter().map(|(on, count)| (on.item, *count)));
        let entered = changes.keys().map(|frame| (*frame, Heat::default()));

        let mut sums = BTreeMap::<_, (Heat, u64, bool)>::new();
        let shown = |(frame, _): &(Frame, Heat)| self.shows(frame.function);
        for (frame, heat) in add_up(sampled.chain(counted).chain(entered).filter(shown)) {
            let key = (
                self.symbols.signature(frame) + self.routine(frame.function).get_suffix(),
                self.routines.of(frame.function),
            );
            let (sum, changed, has_code) = sums.entry(key).or_default();
            sum.merge(&heat);
            changed.merge(changes.get(&frame).unwrap_or(&0));
            *has_code |= !self.symbols[frame.function].instructions.is_empty();
        }
        let rows = sums.into_iter().map(|((signature, routine), (heat, changes, has_code))| SignatureRow {
            signature,
            samples: heat.weight.samples,
            count: self.bytecodes(heat.count).filter(|_| has_code),
            changes: self.has_calls.then_some(changes),
            self_ns: heat.weight.wall_ns,
            file: self.routines[routine].file.clone(),
            line: self.routines[routine].line,
        });
        rows.collect()
    }
}
