//! What a watermark counts in, and its course over time.

use opscope::Profile;
use opscope::profile::Reading;

/// The watermarks that every host has, with their units. Those of a host's own have none.
pub(crate) const UNITS: [(&str, &str); 2] = [("heap", "bytes"), ("stack", "frames")];

pub(crate) fn unit(name: &str) -> Option<&'static str> {
    UNITS.into_iter().find_map(|(known, unit)| (known == name).then_some(unit))
}

/// The readings of each watermark that has any, in the order of time and about `limit` in all. Each is the
/// highest of some neighbours, and their number comes second.
pub(crate) fn curves(profile: &Profile, limit: usize) -> (Vec<Vec<&Reading>>, usize) {
    let mut readings: Vec<_> = profile.timeline().readings.iter().collect();
    readings.sort_by_key(|reading| (reading.gauge, reading.time_ns));
    let stride = readings.len().div_ceil(limit.max(1)).max(1);
    let curves = readings.chunk_by(|a, b| a.gauge == b.gauge).map(|curve| {
        let highest = curve.chunks(stride).filter_map(|near| near.iter().max_by_key(|reading| reading.value));
        highest.copied().collect()
    });
    (curves.collect(), stride)
}
