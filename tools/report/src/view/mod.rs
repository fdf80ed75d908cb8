//! The views. Each is a method of [`Report`] that gives typed rows, and one entry in the list below.

mod advice;
mod calls;
mod counters;
mod edges;
mod events;
mod functions;
mod history;
mod lines;
mod opcodes;
mod phases;
mod records;
mod signatures;
mod sites;
mod source;
mod stacks;
mod threads;
mod trace;
mod tree;

use std::io::{self, Write};
use std::str::FromStr;

use opscope::Profile;

pub use advice::AdviceRow;
pub use calls::{CallRow, ReceiverRow};
pub use counters::CounterRow;
pub use edges::EdgeRow;
pub use events::{LogRow, SpanRow};
pub use functions::FunctionRow;
pub use history::HistoryPlace;
pub use lines::LineRow;
pub use opcodes::{OpcodeRow, PairRow};
pub use phases::{PhaseRow, TaskRow};
pub use records::RecordRow;
pub use signatures::SignatureRow;
pub use sites::SiteRow;
pub use source::{ListedLine, Listing, SourceRow};
pub use stacks::{AllocationRow, CostRow, StackPlace};
pub(crate) use threads::levels_of;
pub use threads::{RunRow, ThreadRow, WatermarkRow};
pub use tree::TreeRow;

use crate::table::{Format, Table};
use crate::{Report, Unavailable};

/// How a view is written for people.
enum Text {
    /// As a table of these [`columns`](crate::table::Layout::columns).
    Columns(&'static str),
    /// Likewise, for rows that come by falling weight, so that the first say most.
    Ranked(&'static str),
    /// In a form of its own.
    Own(fn(&Report, &mut dyn Write) -> Result<(), ViewError>),
}

macro_rules! views {
    ($($view:ident $name:literal $about:literal |$report:ident| $rows:expr, $text:expr;)+) => {
        /// One way to look at a profile.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum View {
            $(#[doc = $about] $view,)+
        }

        impl View {
            /// Every view.
            pub const ALL: &[View] = &[$(View::$view),+];

            /// Its name on the command line.
            pub const fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }

            /// What it shows, in a few words.
            pub const fn about(self) -> &'static str {
                [$($about),+][self as usize]
            }

            pub(crate) fn table<'a>(self, report: &'a Report) -> Result<Table<'a>, Unavailable> {
                match self {
                    $(View::$view => {
                        let $report = report;
                        Ok(Table::new($rows))
                    })+
                }
            }

            fn text(self) -> Text {
                use Text::*;
                match self {
                    $(View::$view => $text,)+
                }
            }
        }
    };
}

views! {
    Functions "functions" "Time, calls and durations by function" |report| report.functions(),
        Ranked("self_percent self_ns total_percent total_ns self_cpu_ns=self_cpu calls mean_ns min_ns p50_ns \
                 p99_ns max_ns name=function file:line=defined_at");
    Lines "lines" "Time and bytecodes by source line" |report| report.lines(),
        Ranked("self_percent self_ns count=bytecodes file:line=line function source");
    Opcodes "opcodes" "Time and counts by opcode" |report| report.opcodes(),
        Ranked("self_percent self_ns count_percent count opcode");
    Pairs "pairs" "How often one opcode ran right after another" |report| report.pairs()?,
        Ranked("count_percent count fall_through first second");
    Signatures "signatures" "The histogram by function and receiver" |report| report.signatures(),
        Columns("samples count=bytecodes changes signature file:line=defined_at");
    Threads "threads" "Each thread's time, core and losses" |report| report.threads(),
        Columns("thread core wall_ns cpu_ns cpu_percent samples bytecodes recorded merged dropped misuses labels");
    Watermarks "watermarks" "Peaks, and the stacks that reached them" |report| report.watermarks(),
        Columns("name thread labels current peak unit accuracy error stack=stack_at_the_peak");
    Source "source" "Annotated source, with its coverage" |report| report.source_rows(),
        Own(source::write);
    Sites "sites" "The count of every instruction, zeros included" |report| report.sites()?,
        Own(sites::write);
    Edges "edges" "Branches taken and not, and loop iterations" |report| report.edges()?,
        Ranked("taken not_taken taken_percent iterations file:line:column=branch to_line function pc opcode");
    Calls "calls" "Exact counts from caller to callee" |report| report.calls()?,
        Ranked("count=calls tail_calls? resumptions? total_ns caller callee callee_file:callee_line=defined_at");
    Receivers "receivers" "The classes seen at each call site" |report| report.receivers()?,
        Ranked("count=calls count_percent=of_site classes receiver callee function=caller file:line=site pc");
    Tree "tree" "The call tree, top-down or bottom-up" |report| report.tree(),
        Own(tree::write);
    Phases "phases" "Time and entries by phase of the host" |report| report.phases(),
        Columns("self_percent self_ns total_ns self_cpu_ns=self_cpu entries mean_ns min_ns p50_ns p99_ns max_ns phase");
    Tasks "tasks" "Time by named task" |report| report.tasks(),
        Ranked("self_percent self_ns self_cpu_ns=self_cpu samples threads task");
    Counters "counters" "The counters of the host and the guest, and totals of the counts" |report| report.counters()?,
        Columns("name count origin");
    Allocations "allocations" "Bytes allocated, by stack" |report| report.allocations()?,
        Ranked("bytes_percent bytes count=allocations name=function file:line=defined_at stack");
    Costs "costs" "The host's cost unit, by stack" |report| report.costs()?,
        Ranked("cost_percent cost unit name=function file:line=defined_at stack");
    Logs "logs" "Log events" |report| report.logs()?,
        Columns("time_ns thread priority file:line=from message");
    Spans "spans" "Long calls and phases, in order of time" |report| report.spans()?,
        Columns("thread start_ns duration_ns depth kind name file:line=defined_at");
    History "history" "Each core's flight recorder" |report| report.history()?,
        Own(history::write);
    Trace "trace" "Every record of a trace" |report| report.require_trace().and(Err::<[RecordRow; 0], _>(Unavailable::Trace))?,
        Own(|_, _| Err(Unavailable::Trace.into()));
    Advice "advice" "Findings, each with its evidence" |report| report.advice(),
        Own(advice::write);
    Runs "runs" "The runs in the profile, and their labels" |report| report.runs(),
        Columns("process host pid duration_ns levels rate_hz state labels");
}

impl View {
    /// Whether its rows come by falling weight, so that a person needs only the first of them.
    pub fn is_ranked(self) -> bool {
        matches!(self.text(), Text::Ranked(_))
    }

    /// Its rows on all of a profile, as JSON objects.
    ///
    /// # Errors
    /// If the profile does not have what the view is made from.
    pub fn json(self, profile: &Profile) -> Result<Vec<serde_json::Value>, Unavailable> {
        Ok(self.table(&Report::new(profile))?.into_json())
    }

    /// Writes it in a format for programs, or with `None` as text for people.
    ///
    /// # Errors
    /// As for [`json`](Self::json), or if `out` fails.
    pub fn write(
        self,
        report: &Report,
        format: Option<Format>,
        out: &mut dyn Write,
    ) -> Result<(), ViewError> {
        let limit = report.options.limit;
        match (format, self.text()) {
            (Some(format), _) => Ok(self.table(report)?.write(format, limit, out)?),
            (None, Text::Columns(columns) | Text::Ranked(columns)) => {
                Ok(report.layout(columns).write(self.table(report)?, limit, out)?)
            }
            (None, Text::Own(write)) => write(report, out),
        }
    }
}

/// A view could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ViewError {
    /// The profile does not have what it is made from.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    /// The file of a trace could not be read.
    #[error(transparent)]
    Read(#[from] opscope::file::ReadError),
    /// The output failed.
    #[error("cannot write the report")]
    Write(#[from] io::Error),
}

/// The text names no [`View`].
#[derive(Debug, thiserror::Error)]
#[error("unknown view {0:?}: use one of {all}", all = View::ALL.iter().map(|view| view.name()).collect::<Vec<_>>().join(", "))]
pub struct UnknownView(String);

impl FromStr for View {
    type Err = UnknownView;

    fn from_str(name: &str) -> Result<Self, UnknownView> {
        View::ALL.iter().copied().find(|view| view.name() == name).ok_or_else(|| UnknownView(name.into()))
    }
}

impl std::fmt::Display for View {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
