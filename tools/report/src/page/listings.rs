//! Annotated source, as much of it as a page holds.

use std::cmp::Reverse;

use super::Limits;
use super::omissions::Omissions;
use crate::Report;
use crate::text::shortened;
use crate::view::Listing;

/// Characters of one line. Generated code can have a whole program on it.
const LINE_CHARACTERS: usize = 500;
/// What a line counts for besides its text.
const LINE_BYTES: usize = 32;

/// The listings, without the coldest lines and bytecodes if they are over the limits.
pub(super) fn listings(report: &Report, limits: &Limits, omissions: &mut Omissions) -> Vec<Listing> {
    let mut listings = report.listings();
    let mut lines: Vec<_> = listings.iter_mut().flat_map(|listing| &mut listing.lines).zip(0..).collect();
    lines.sort_by_key(|(line, _)| Reverse((line.self_ns, line.count.unwrap_or(0))));

    let mut kept = vec![false; lines.len()];
    let (mut bytes, mut sites, mut lost_sites) = (0, 0, 0);
    for (line, at) in lines {
        line.text = line.text.as_deref().map(|text| shortened(text, LINE_CHARACTERS).into());
        bytes += LINE_BYTES + line.text.as_ref().map_or(0, String::len);
        kept[at] = bytes <= limits.source_bytes;
        sites += line.sites.len();
        if kept[at] && sites > limits.rows {
            lost_sites += std::mem::take(&mut line.sites).len();
        }
    }
    omissions.left_out(kept.iter().filter(|&&kept| !kept).count(), "coldest lines of source");
    omissions.left_out(lost_sites, "bytecodes of the coldest lines that it lists");

    let mut kept = kept.into_iter();
    listings.retain_mut(|listing| {
        listing.lines.retain(|_| kept.next() == Some(true));
        !listing.lines.is_empty()
    });
    listings
}
