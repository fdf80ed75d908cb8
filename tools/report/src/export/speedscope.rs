//! speedscope's own format: an evented profile for each thread.

use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use super::tracks::{BOXES, Side, Track, Tracks};
use super::{Export, ExportError, Notes, Out};
use crate::{Metric, captions};

#[derive(Serialize)]
struct File<'a> {
    /// The reader knows the format by this address. Nothing fetches it.
    #[serde(rename = "$schema")]
    schema: &'static str,
    exporter: &'static str,
    name: String,
    shared: Shared<'a>,
    profiles: Vec<Evented<'a>>,
}

#[derive(Serialize)]
struct Shared<'a> {
    frames: Vec<Frame<'a>>,
}

#[derive(Serialize)]
struct Frame<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "evented", rename_all = "camelCase")]
struct Evented<'a> {
    name: &'a str,
    unit: &'a str,
    start_value: u64,
    end_value: u64,
    events: Events<'a>,
}

/// The events of a track, which are written as they are found.
struct Events<'a>(&'a Tracks, Option<&'a Track>);

#[derive(Serialize)]
struct Event {
    r#type: &'static str,
    frame: u32,
    at: u64,
}

impl Serialize for Events<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut events = serializer.serialize_seq(None)?;
        if let Events(tracks, Some(track)) = self {
            tracks.chart(track, |side, frame, at| {
                events.serialize_element(&Event {
                    r#type: if side == Side::Open { "O" } else { "C" },
                    frame,
                    at,
                })
            })?;
        }
        events.end()
    }
}

pub fn write(export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
    let report = export.weighed()?;
    let tracks = Tracks::new(&report, export.metric, BOXES);
    let unit = if export.metric == Metric::Cost { "none".into() } else { report.unit(export.metric) };
    let unit = unit.as_str();
    let mut profiles: Vec<_> = tracks.all.iter().map(|track| evented(&tracks, Some(track), unit)).collect();
    // The viewer refuses a file without profiles.
    if profiles.is_empty() {
        profiles.push(evented(&tracks, None, unit));
    }
    let captions = tracks.tree.captions.all.iter();
    let frames = captions.map(|caption| Frame {
        name: &caption.name,
        file: caption.file.as_deref(),
        line: caption.line,
    });
    let file = File {
        schema: "https://www.speedscope.app/file-format-schema.json",
        exporter: concat!("opscope@", env!("CARGO_PKG_VERSION")),
        name: captions::title(&report),
        shared: Shared { frames: frames.collect() },
        profiles,
    };
    serde_json::to_writer(out, &file)?;
    Ok(tracks.notes)
}

fn evented<'a>(tracks: &'a Tracks, track: Option<&'a Track>, unit: &'a str) -> Evented<'a> {
    let stretches = track.map_or(&[][..], |track| &track.stretches);
    Evented {
        name: track.map_or("no threads", |track| &track.title),
        unit,
        start_value: stretches.first().map_or(0, |first| first.start),
        end_value: stretches.last().map_or(0, |last| last.end()),
        events: Events(tracks, track),
    }
}
