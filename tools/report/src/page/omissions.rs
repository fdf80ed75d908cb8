//! What a page had to leave out, in sentences for its reader.

use serde::Serialize;

use crate::text::{duration, number};

#[derive(Default, Serialize)]
pub(super) struct Omissions(pub(super) Vec<String>);

impl Omissions {
    /// Says that `count` of `what` are missing, if any are.
    pub(super) fn left_out(&mut self, count: usize, what: &str) {
        if count > 0 {
            self.0.push(format!("To stay small, this page leaves out the {} {what}.", number(count as u64)));
        }
    }

    /// Keeps the `limit` items that come first by `key`. `what` names the others.
    pub(super) fn keep_first<T, K: Ord>(
        &mut self,
        items: &mut Vec<T>,
        limit: usize,
        what: &str,
        key: impl FnMut(&T) -> K,
    ) {
        if items.len() > limit {
            self.left_out(items.len() - limit, what);
            items.sort_by_key(key);
            items.truncate(limit);
        }
    }

    pub(super) fn folded_frames(&mut self, count: usize) {
        self.left_out(count, "smallest frames of the flame graph, whose weight shows as [small stacks]");
    }

    pub(super) fn thinned_samples(&mut self, slice_ns: Option<u64>) {
        self.0.extend(slice_ns.map(duration).map(|slice| {
            format!(
                "To stay small, the timeline keeps one sample of each thread for about every {slice}. \
                 The flame graph of a range is drawn from those; that of the whole run has every sample."
            )
        }));
    }

    pub(super) fn thinned_curves(&mut self, stride: usize) {
        if stride > 1 {
            self.0
                .push(format!("To stay small, watermark curves keep the highest of every {stride} points."));
        }
    }
}
