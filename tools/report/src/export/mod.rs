//! Profiles in the formats of other viewers.
//!
//! ```
//! use opscope_report::export::Export;
//!
//! let (profiler, _probe) = opscope::start(opscope::Level::Sample)?;
//! let profile = profiler.finish()?;
//! let mut folded = Vec::new();
//! Export::new(&profile).write("folded".parse()?, &mut folded)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod callgrind;
mod chrome;
mod destination;
mod error;
mod firefox;
mod flame;
mod folded;
mod graph;
mod html;
mod lcov;
mod moments;
mod pprof;
mod pstats;
mod speedscope;
mod stak;
mod svg;
mod tracks;
mod tree;

use std::fmt;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::str::FromStr;

use opscope::{Level, Profile};

pub use destination::check_destination;
pub use error::{ExportError, UnknownFormat};
pub(crate) use flame::Flame;
pub(crate) use folded::frame_name;

use crate::{Metric, Report};

/// What an export left out or changed, in sentences for its user.
pub type Notes = Vec<String>;

/// A profile, and how to export it.
#[derive(Clone, Copy, Debug)]
pub struct Export<'a> {
    /// The profile.
    pub profile: &'a Profile,
    /// What weighs the stacks, in the formats that hold one figure for each.
    pub metric: Metric,
    /// The file that the profile was read from. Only a file holds a trace, which `stak` needs.
    pub file: Option<&'a Path>,
}

impl<'a> Export<'a> {
    /// Exports by wall time.
    pub fn new(profile: &'a Profile) -> Self {
        Export { profile, metric: Metric::Wall, file: None }
    }

    /// Writes to `out`, which need not be buffered.
    ///
    /// # Errors
    /// If the profile lacks what the format needs, in which case nothing is written, or if writing fails.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> Result<Notes, ExportError> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let notes = format.write(self, &mut out)?;
        out.flush()?;
        Ok(notes)
    }

    /// Writes to a file.
    ///
    /// # Errors
    /// As for [`write`](Self::write) and [`check_destination`].
    pub fn save(&self, format: Format, path: &Path) -> Result<Notes, ExportError> {
        check_destination(path, self.profile)?;
        self.write(format, &mut destination::Deferred::new(path)).map_err(|error| error.at(path))
    }

    /// A report for a format of sampled stacks. A run that was too short for any sample will do.
    fn sampled(&self) -> Result<Report<'a>, ExportError> {
        let report = Report::new(self.profile);
        let was_off = self.profile.runs().iter().any(|run| run.level_ns[Level::Off as usize] > 0);
        if was_off && report.totals.signatures.is_empty() {
            report.require(Level::Sample, "samples")?;
        }
        Ok(report)
    }

    /// A report for a format that weighs stacks by the metric.
    fn weighed(&self) -> Result<Report<'a>, ExportError> {
        let report = self.sampled()?;
        let absent = match self.metric {
            Metric::Cpu if !report.has_cpu => "CPU time: its system could not read the threads' clocks",
            Metric::Allocations if report.totals.allocations.is_empty() => {
                "allocations: its host reported none"
            }
            Metric::Cost if report.totals.costs.is_empty() => "costs: its host charged none",
            _ => return Ok(report),
        };
        Err(ExportError::Absent(absent))
    }
}

/// Where a format writes to.
type Out<'a> = BufWriter<&'a mut dyn Write>;

macro_rules! formats {
    ($(#[doc = $purpose:literal] $format:ident in $module:ident,)+) => {
        /// A file format of another tool.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Format {
            $(#[doc = $purpose] $format,)+
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Format] = &[$(Format::$format),+];

            /// Its name on the command line.
            pub const fn name(self) -> &'static str {
                [$(stringify!($module)),+][self as usize]
            }

            /// What it is for, in one line.
            pub const fn purpose(self) -> &'static str {
                [$($purpose),+][self as usize].trim_ascii()
            }

            fn write(self, export: &Export, out: &mut Out) -> Result<Notes, ExportError> {
                match self {
                    $(Format::$format => $module::write(export, out),)+
                }
            }
        }
    };
}

formats! {
    /// One page with every view, which needs no network
    Html in html,
    /// One line for each stack, for flame graph tools
    Folded in folded,
    /// A flame graph that opens in a browser
    Svg in svg,
    /// For go tool pprof, Pyroscope and Parca
    Pprof in pprof,
    /// For the Firefox Profiler
    Firefox in firefox,
    /// For speedscope
    Speedscope in speedscope,
    /// Trace events, for Perfetto
    Chrome in chrome,
    /// For KCachegrind and callgrind_annotate
    Callgrind in callgrind,
    /// Coverage of lines, functions and branches, for genhtml
    Lcov in lcov,
    /// Every call of a trace, for stak-profile analyze
    Stak in stak,
    /// For Python's pstats and the viewers of its files
    Pstats in pstats,
}

impl Format {
    /// Whether [`Export::metric`] makes a difference to it.
    pub const fn takes_metric(self) -> bool {
        matches!(self, Format::Folded | Format::Svg | Format::Pprof | Format::Speedscope)
    }

    /// Whether it shows a profile's timeline. The others lose nothing if that is not read.
    pub const fn takes_timeline(self) -> bool {
        matches!(self, Format::Html | Format::Firefox | Format::Speedscope | Format::Chrome)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(text: &str) -> Result<Self, UnknownFormat> {
        Format::ALL
            .iter()
            .copied()
            .find(|format| format.name() == text)
            .ok_or_else(|| UnknownFormat(text.into()))
    }
}
