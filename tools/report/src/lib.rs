//! A [`Profile`](opscope::Profile) in; tables, diffs, exports and the HTML page out.
//!
//! A [`Report`] gives each view as typed rows, and a [`View`] writes them as text, JSON or CSV.
//!
//! ```
//! use opscope::{Definition, Level};
//! use opscope_report::{Report, View, table::Format};
//!
//! let (profiler, mut probe) = opscope::start(Level::Count)?;
//! probe.enter(profiler.register(Definition::new("main")));
//! probe.exit();
//! let profile = profiler.finish()?;
//!
//! let report = Report::new(&profile);
//! assert!(report.functions().iter().any(|row| row.name == "main" && row.calls == Some(1)));
//! View::Functions.write(&report, Some(Format::Csv), &mut std::io::stdout())?;
//! println!("{}", report.summary());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod call_tree;
mod captions;
pub mod diff;
pub mod export;
mod figures;
mod filter;
mod labels;
pub mod live;
mod merge;
mod metric;
mod notes;
pub mod page;
mod report;
mod routine;
mod sources;
mod summary;
pub mod table;
pub mod text;
mod unavailable;
pub mod view;
mod watermark;

pub use filter::Filter;
pub use merge::{MergeError, merge_files};
pub use metric::Metric;
pub use notes::notes;
pub use regex_lite::Regex;
pub use report::{Options, Report};
pub use routine::match_functions;
pub use summary::summary;
pub use text::printable;
pub use unavailable::Unavailable;
pub use view::{UnknownView, View, ViewError};

/// Runs the examples of the manual.
#[cfg(doctest)]
#[doc = concat!(include_str!("../../../docs/views.md"), include_str!("../../../docs/exports.md"))]
struct Manual;
