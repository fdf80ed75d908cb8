//! Telling the threads of several runs apart, by their `key=value` labels.

use std::collections::BTreeMap;

use opscope::symbols::ThreadId;

use crate::Report;
use crate::figures::add_up;

impl Report<'_> {
    /// Sorts `worker 2` before `worker 10`.
    pub(crate) fn thread_order(&self, thread: ThreadId) -> impl Ord {
        let thread = &self.symbols[thread];
        let stem = thread.name.trim_end_matches(|c: char| c.is_ascii_digit());
        (&thread.labels, stem, thread.name.len(), &thread.name)
    }

    /// For a thread, those of its labels on which the profile's threads differ.
    pub(crate) fn telling_labels(&self) -> impl Fn(ThreadId) -> Option<String> {
        let threads = &self.totals.threads;
        let labels = threads.keys().flat_map(|thread| &self.symbols[*thread].labels);
        let holders = add_up(labels.map(|(key, value)| ((key.as_str(), value.as_str()), 1)));
        move |thread| {
            let labels = &self.symbols[thread].labels;
            label_text(labels, |key| holders.get(&(key, &labels[key])) != Some(&(threads.len() as u64)))
        }
    }
}

/// The labels with a wanted key, between commas.
pub(crate) fn label_text<'a>(
    labels: &'a BTreeMap<String, String>,
    wanted: impl Fn(&'a str) -> bool,
) -> Option<String> {
    let wanted = labels.iter().filter(|(key, _)| wanted(key));
    let pairs: Vec<_> = wanted.map(|(key, value)| format!("{key}={value}")).collect();
    (!pairs.is_empty()).then(|| pairs.join(", "))
}
