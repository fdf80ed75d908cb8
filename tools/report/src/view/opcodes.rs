//! Time and counts by opcode, and counts of pairs of them.

use foldhash::HashMap;
use opscope::Role;
use opscope::profile::Edge;
use opscope::symbols::NameId;

use crate::figures::{add_up, add_up_sorted, percent, ranked, sum};
use crate::table::row;
use crate::{Report, Unavailable};

/// The most operands that are looked past to find an instruction's neighbour.
const OPERANDS: usize = 64;

row! {
    /// An opcode, over all functions.
    OpcodeRow {
        /// Its name.
        opcode: String,
        /// Samples that found a thread at it.
        samples: u64,
        /// Sampled time at it. Out-of-order execution shifts time towards slow opcodes.
        self_ns: u64,
        /// How often it was dispatched.
        count: Option<u64>,
        /// `self_ns` as a share of all threads' time.
        self_percent: Option<f64>,
        /// `count` as a share of all rows'.
        count_percent: Option<f64>,
    }
}

row! {
    /// Two opcodes, the second dispatched right after the first within one function.
    PairRow {
        /// The earlier.
        first: String,
        /// The later.
        second: String,
        /// How often.
        count: u64,
        /// `count` as a share of all rows'.
        count_percent: Option<f64>,
        /// How much of `count` was between neighbours in the code, with no jump.
        fall_through: u64,
    }
}

/// An edge that ran, with the opcodes at its ends.
pub(crate) struct Succession {
    pub edge: Edge,
    pub opcodes: [NameId; 2],
    pub falls_through: bool,
}

impl Report<'_> {
    /// The opcodes that ran, by falling count and then time.
    pub fn opcodes(&self) -> Vec<OpcodeRow> {
        let opcodes = self.heat_by(|site| site.opcode).into_iter();
        let opcodes: HashMap<_, _> = opcodes.map(|(opcode, heat)| (&self.symbols[opcode], heat)).collect();
        let all = sum(opcodes.values().map(|heat| heat.count));
        let rows = ranked(opcodes, |heat| (heat.count, heat.weight.wall_ns)).into_iter();
        rows.map(|(opcode, heat)| OpcodeRow {
            opcode: opcode.into(),
            samples: heat.weight.samples,
            self_ns: heat.weight.wall_ns,
            count: self.bytecodes(heat.count),
            self_percent: self.share(heat.weight.wall_ns),
            count_percent: percent(heat.count, all),
        })
        .collect()
    }

    /// The pairs that ran, by falling count.
    ///
    /// # Errors
    /// Without bytecode counts.
    pub fn pairs(&self) -> Result<Vec<PairRow>, Unavailable> {
        self.require_bytecodes()?;
        let successions = self.successions();
        let entry = |step: &Succession| (step.opcodes.map(|opcode| &self.symbols[opcode]), step.edge.count);
        let straight = add_up(successions.iter().filter(|step| step.falls_through).map(entry));
        let pairs = add_up(successions.iter().map(entry));
        let all = sum(pairs.values().copied());
        let row = |(pair, count): ([&str; 2], u64)| PairRow {
            first: pair[0].into(),
            second: pair[1].into(),
            count,
            count_percent: percent(count, all),
            fall_through: straight.get(&pair).copied().unwrap_or(0),
        };
        Ok(ranked(pairs, |count| *count).into_iter().map(row).collect())
    }

    /// The edges that ran, by function and pc. A quickened instruction has the opcode that it ran most as.
    pub(crate) fn successions(&self) -> Vec<Succession> {
        let shown = self.totals.sites.iter().filter(|(site, _)| self.shows(site.frame.function));
        let forms =
            add_up_sorted(shown.map(|(site, count)| (((site.frame.function, site.pc), site.opcode), *count)));
        let usual = forms.chunk_by(|a, b| a.0.0 == b.0.0).filter_map(|forms| {
            forms
                .iter()
                .max_by_key(|((_, opcode), count)| (count, &self.symbols[*opcode]))
                .map(|(form, _)| *form)
        });
        let usual: Vec<_> = usual.collect();
        let succession = |edge: Edge| {
            let function = &self.symbols[edge.function];
            let [from, to] = [function.index_of(edge.from)?, function.index_of(edge.to)?];
            let place = |pc| usual.binary_search_by_key(&(edge.function, pc), |(place, _)| *place).ok();
            let opcode = |pc| place(pc).map(|at| usual[at].1);
            let between = function.instructions.get(from + 1..to).filter(|all| all.len() <= OPERANDS);
            let adjacent = between.is_some_and(|all| all.iter().all(|operand| operand.role == Role::Fused));
            let opcodes = [opcode(edge.from)?, opcode(edge.to)?];
            Some(Succession { edge, opcodes, falls_through: adjacent && !edge.taken })
        };
        self.profile.edges().into_iter().filter(|edge| edge.count > 0).filter_map(succession).collect()
    }
}
