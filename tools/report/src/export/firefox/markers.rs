//! What stands beside the samples: timed calls and phases, log messages, and watermarks.

use foldhash::HashMap;
use fxprof_processed_profile::{self as fx, CategoryHandle, MarkerTiming, StringHandle};
use opscope::symbols::ThreadId;

use super::at;
use crate::export::moments::{self, Moments};
use crate::text::priority;
use crate::{Report, watermark};

/// A watermark that all threads share goes on the `first` of them.
pub fn add(
    profile: &mut fx::Profile,
    report: &Report,
    moments: &Moments,
    threads: &HashMap<ThreadId, fx::ThreadHandle>,
    first: fx::ThreadHandle,
) {
    let mut mark = |thread, timing, name: &str, text: &str| {
        let marker = Text { name: profile.intern_string(name), text: profile.intern_string(text) };
        threads.get(&thread).map(|&thread| profile.add_marker(thread, timing, marker));
    };
    for span in &moments.spans {
        let timing = MarkerTiming::Interval(at(span.start_ns), at(span.end_ns()));
        let kind = if moments::is_phase(span) { "Phase" } else { "Call" };
        mark(span.thread, timing, kind, &moments::name(report, span));
    }
    for log in moments.logs {
        let timing = MarkerTiming::Instant(at(log.time_ns));
        mark(log.thread, timing, priority(log.priority), &moments::message(report, log));
    }

    let end_ns = report.profile.runs().iter().map(|run| run.duration_ns).max().unwrap_or(0);
    for (title, readings) in &moments.curves {
        let (gauge, name) = (readings[0].gauge, profile.intern_string(title));
        let thread = gauge.thread.and_then(|thread| threads.get(&thread).copied()).unwrap_or(first);
        let is_bytes = watermark::unit(&report.symbols[gauge.name]) == Some("bytes");
        let ends = readings[1..].iter().map(|next| next.time_ns).chain([end_ns]);
        for (reading, end_ns) in readings.iter().zip(ends) {
            let timing = MarkerTiming::Interval(at(reading.time_ns), at(end_ns.max(reading.time_ns)));
            let value = reading.value as f64;
            match is_bytes {
                true => profile.add_marker(thread, timing, Bar::<true> { name, value }),
                false => profile.add_marker(thread, timing, Bar::<false> { name, value }),
            };
        }
    }
}

/// A timed call or phase, or a log message.
struct Text {
    name: StringHandle,
    text: StringHandle,
}

impl fx::StaticSchemaMarker for Text {
    const UNIQUE_MARKER_TYPE_NAME: &str = "opscope";
    const CHART_LABEL: Option<&str> = Some("{marker.data.text}");
    const TABLE_LABEL: Option<&str> = Self::CHART_LABEL;
    const FIELDS: &[fx::StaticSchemaMarkerField] = &[fx::StaticSchemaMarkerField {
        key: "text",
        label: "Details",
        format: fx::MarkerFieldFormat::String,
        flags: fx::MarkerFieldFlags::SEARCHABLE,
    }];

    fn name(&self, _: &mut fx::Profile) -> StringHandle {
        self.name
    }

    fn category(&self, _: &mut fx::Profile) -> CategoryHandle {
        CategoryHandle::OTHER
    }

    fn string_field_value(&self, _: u32) -> StringHandle {
        self.text
    }

    fn number_field_value(&self, _: u32) -> f64 {
        unreachable!("the schema has no number")
    }
}

/// A watermark's value, for as long as it stood. The viewer gives each name a track.
///
/// The format's counters will not do: it draws one as a rate of change, unless it is called just "Memory".
struct Bar<const IS_BYTES: bool> {
    name: StringHandle,
    value: f64,
}

impl<const IS_BYTES: bool> fx::StaticSchemaMarker for Bar<IS_BYTES> {
    const UNIQUE_MARKER_TYPE_NAME: &str = if IS_BYTES { "opscope-bytes" } else { "opscope-watermark" };
    const LOCATIONS: fx::MarkerLocations = fx::MarkerLocations::empty();
    const FIELDS: &[fx::StaticSchemaMarkerField] = &[fx::StaticSchemaMarkerField {
        key: "value",
        label: "Value",
        format: if IS_BYTES { fx::MarkerFieldFormat::Bytes } else { fx::MarkerFieldFormat::Integer },
        flags: fx::MarkerFieldFlags::empty(),
    }];
    const GRAPHS: &[fx::StaticSchemaMarkerGraph] =
        &[fx::StaticSchemaMarkerGraph { key: "value", graph_type: fx::MarkerGraphType::Bar, color: None }];

    fn name(&self, _: &mut fx::Profile) -> StringHandle {
        self.name
    }

    fn category(&self, _: &mut fx::Profile) -> CategoryHandle {
        CategoryHandle::OTHER
    }

    fn string_field_value(&self, _: u32) -> StringHandle {
        unreachable!("the schema has no text")
    }

    fn number_field_value(&self, _: u32) -> f64 {
        self.value
    }
}
