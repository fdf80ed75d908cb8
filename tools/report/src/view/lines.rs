//! Time and bytecodes by source line.

use std::cmp::Reverse;

use foldhash::HashMap;
use opscope::profile::Tally;
use opscope::symbols::SourceId;

use crate::Report;
use crate::figures::{Heat, add_up_sorted};
use crate::table::row;

row! {
    /// A line of source. Code without a position or a known text has a row for each function.
    LineRow {
        /// The file.
        file: Option<String>,
        /// The line.
        line: Option<u32>,
        /// Samples that found a thread at it.
        samples: u64,
        /// Sampled time at it, that of the native functions which it called included.
        self_ns: u64,
        /// Bytecodes executed on it.
        count: Option<u64>,
        /// `self_ns` as a share of all threads' time.
        self_percent: Option<f64>,
        /// Sampled CPU time at it.
        self_cpu_ns: Option<u64>,
        /// The function that it belongs to; of several, the busiest.
        function: String,
        /// The line of that function's definition.
        function_line: Option<u32>,
        /// Its text, if the file is still the one that ran.
        source: Option<String>,
    }
}

impl Report<'_> {
    /// The lines that ran, by falling time and then count.
    pub fn lines(&self) -> impl Iterator<Item = LineRow> {
        // In the order of the code, each function's instructions are fetched into the cache only once.
        let sites = add_up_sorted(self.heats().map(|(site, heat)| ((site.frame.function, site.pc), heat)));
        let parts =
            sites.into_iter().map(|((function, pc), heat)| ((function, self.line_at(function, pc)), heat));

        let files = self.file_ranks();
        let mut lines = Vec::from_iter(add_up_sorted(parts).into_iter().map(|((function, line), heat)| {
            let file = self.symbols[function].source.map(|source| files[&source]);
            // Without the text, or with several versions of it, one line number can mean different code.
            let has_one_text =
                self.symbols[function].source.is_some_and(|source| self.symbols[source].hash.is_some())
                    && self.routine(function).get_suffix().is_empty();
            let apart = (!has_one_text || line.is_none()).then(|| self.routines.of(function));
            ((file, line, apart), function, heat)
        }));
        let busiest = |heat: &Heat| Reverse((heat.weight.wall_ns, heat.count));
        lines.sort_unstable_by_key(|(place, function, heat)| {
            (*place, busiest(heat), self.routines.of(*function), *function)
        });
        lines.dedup_by(|(place, _, heat), (first, _, sum)| {
            (place == first).then(|| sum.merge(heat)).is_some()
        });
        lines.sort_by_key(|(_, _, heat)| busiest(heat));

        let mut texts = HashMap::<SourceId, Vec<String>>::default();
        lines.into_iter().map(move |((_, line, _), function, heat)| {
            let source = self.symbols[function].source.zip(line).and_then(|(source, line)| {
                let text =
                    texts.entry(source).or_insert_with(|| self.source_lines(source).unwrap_or_default());
                Some(text.get(line as usize - 1)?.trim().to_owned())
            });
            LineRow {
                file: self.routine(function).file.clone(),
                line,
                samples: heat.weight.samples,
                self_ns: heat.weight.wall_ns,
                count: self.bytecodes(heat.count),
                self_percent: self.share(heat.weight.wall_ns),
                self_cpu_ns: self.cpu(heat.weight.cpu_ns),
                function: self.routine(function).name.clone(),
                function_line: self.routine(function).line,
                source,
            }
        })
    }

    /// The place of each source's path among all paths, which is cheaper to compare than the path.
    fn file_ranks(&self) -> HashMap<SourceId, u32> {
        let mut sources =
            Vec::from_iter(self.symbols.sources().map(|(id, _)| (self.sources.get_path(id), id)));
        sources.sort_unstable();
        let files = sources.chunk_by(|a, b| a.0 == b.0).zip(0..);
        files.flat_map(|(versions, rank)| versions.iter().map(move |(_, id)| (*id, rank))).collect()
    }

    /// The lines of a file that is still the one that ran, with spaces for tabs.
    pub(crate) fn source_lines(&self, source: SourceId) -> Option<Vec<String>> {
        let text = self.sources.text(&self.symbols[source])?;
        Some(text.lines().map(|line| line.replace('\t', "    ")).collect())
    }
}
