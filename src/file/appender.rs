//! The thread that compresses and appends to the file, so that the sampler never waits for a disk.
//!
//! Before each batch it verifies that the file is intact. If not, it puts an empty file at the path, discards
//! batches, and asks the sampler for one that holds the complete profile.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};

use super::chunk::{Encoder, Kind};
use super::output::OutputFile;
use super::{Reel, WriteError};
use crate::Clock;
use crate::os::{self, BackgroundThread};
use crate::profile::{Entry, Moment, Run, Totals};

/// How many bytes may wait for the disk before the sampler stops sending more.
const BACKLOG_BYTES: usize = 8 << 20;

/// What is appended at once, in this order.
#[derive(Default)]
pub(crate) struct Batch {
    /// Whether it holds the complete profile, and replaces the contents of the file.
    pub(crate) is_complete: bool,
    pub(crate) before_rows: Vec<Entry>,
    pub(crate) rows: Totals,
    pub(crate) after_rows: Vec<Entry>,
    pub(crate) timeline: Vec<Entry>,
    pub(crate) reel: Option<Reel>,
}

impl Batch {
    fn bytes(&self) -> usize {
        size_of::<Entry>() * (self.before_rows.len() + self.rows.len() + self.timeline.len())
            + self.reel.as_ref().map_or(0, |reel| 4 * reel.words.len())
    }
}

enum Job {
    Append(Box<Batch>),
    Acknowledge(Sender<bool>),
}

/// Neither atomic publishes other data.
#[derive(Default)]
struct Status {
    backlog_bytes: AtomicUsize,
    /// The writer sets it, and the sampler clears it when it sends a complete batch.
    needs_rewrite: AtomicBool,
    limit_reached_ns: OnceLock<u64>,
}

pub(crate) struct Appender {
    path: PathBuf,
    jobs: Sender<Job>,
    status: Arc<Status>,
    thread: BackgroundThread<io::Result<()>>,
}

impl Appender {
    /// Creates the file and writes its first chunk, so that an unwritable one is known before the run.
    pub(crate) fn create(path: &Path, run: &Run, max_bytes: u64, clock: Clock) -> Result<Self, WriteError> {
        let start = || {
            let ((jobs, queue), status) = (channel(), Arc::<Status>::default());
            let (absolute_path, run, writer_status) =
                (std::path::absolute(path)?, run.clone(), status.clone());
            let (acknowledge, acknowledgement) = channel();
            let thread = os::spawn_background_thread("opscope-writer", move || {
                let mut out = Encoder::new(OutputFile::create(&absolute_path)?)?;
                out.entries(Kind::Totals, [Entry::Run(Box::new(run))])?;
                _ = acknowledge.send(());
                Writer { out, max_bytes, clock, status: writer_status, state: State::Current }.run(queue)
            })?;
            let appender = Appender { path: path.into(), jobs, status, thread };
            Ok((appender, acknowledgement.recv().is_ok()))
        };
        match start().map_err(|cause| WriteError { path: path.into(), cause })? {
            (appender, true) => Ok(appender),
            (appender, false) => {
                Err(appender.close().expect_err("the writer exits early only with an error"))
            }
        }
    }

    pub(crate) fn append(&self, batch: Batch) {
        self.status.backlog_bytes.fetch_add(batch.bytes(), Relaxed);
        if batch.is_complete {
            self.status.needs_rewrite.store(false, Relaxed);
        }
        _ = self.jobs.send(Job::Append(Box::new(batch)));
    }

    /// Once all batches so far are processed, the result receives whether the file awaits a complete batch.
    pub(crate) fn request_acknowledgement(&self) -> Receiver<bool> {
        let (acknowledge, acknowledgement) = channel();
        _ = self.jobs.send(Job::Acknowledge(acknowledge));
        acknowledgement
    }

    /// Whether the file has lost its contents, and the next batch must be a complete one.
    pub(crate) fn needs_rewrite(&self) -> bool {
        self.status.needs_rewrite.load(Relaxed)
    }

    pub(crate) fn is_backed_up(&self) -> bool {
        self.status.backlog_bytes.load(Relaxed) > BACKLOG_BYTES
    }

    pub(crate) fn limit_reached_ns(&self) -> Option<u64> {
        self.status.limit_reached_ns.get().copied()
    }

    /// Succeeds only if the file at the path holds every batch.
    pub(crate) fn close(self) -> Result<(), WriteError> {
        drop(self.jobs);
        let result = self.thread.join().map_err(io::Error::other).flatten();
        result.map_err(|cause| WriteError { path: self.path, cause })
    }
}

enum State {
    /// The file holds every batch so far.
    Current,
    /// The file is empty until a complete batch arrives.
    AwaitingRewrite,
    /// The file is lost, and creating it again failed. That is retried for each batch.
    Lost(io::Error),
    /// A write failed. Nothing more is written, so the file stays readable.
    Failed(io::Error),
}

struct Writer {
    out: Encoder<OutputFile>,
    max_bytes: u64,
    clock: Clock,
    status: Arc<Status>,
    state: State,
}

impl Writer {
    fn run(mut self, queue: Receiver<Job>) -> io::Result<()> {
        for job in queue {
            match job {
                Job::Acknowledge(acknowledge) => {
                    self.verify_file();
                    _ = acknowledge.send(matches!(self.state, State::AwaitingRewrite));
                }
                Job::Append(batch) => {
                    let bytes = batch.bytes();
                    self.append(*batch);
                    self.status.backlog_bytes.fetch_sub(bytes, Relaxed);
                }
            }
        }
        let problem = "it was deleted, truncated or replaced during the run, and could not be written again";
        match self.state {
            State::Current => Ok(()),
            State::AwaitingRewrite => Err(io::Error::other(problem)),
            State::Lost(cause) => Err(io::Error::new(cause.kind(), format!("{problem}: {cause}"))),
            State::Failed(cause) => Err(cause),
        }
    }

    fn verify_file(&mut self) {
        let must_clear = match self.state {
            State::Current | State::AwaitingRewrite => !self.out.get_mut().is_intact(),
            State::Lost(_) => true,
            State::Failed(_) => false,
        };
        if must_clear {
            self.clear_file();
            self.status.needs_rewrite.store(matches!(self.state, State::AwaitingRewrite), Relaxed);
        }
    }

    fn clear_file(&mut self) {
        self.state = self.out.get_mut().clear().map_or_else(State::Lost, |()| State::AwaitingRewrite);
    }

    fn append(&mut self, batch: Batch) {
        if batch.is_complete && !matches!(self.state, State::Failed(_)) {
            self.clear_file();
        } else {
            self.verify_file();
        }
        let result = match (&self.state, batch.is_complete) {
            (State::Current, false) => self.write(batch),
            (State::AwaitingRewrite, true) => self.out.write_header().and_then(|()| self.write(batch)),
            _ => return,
        };
        self.state = result.map_or_else(State::Failed, |()| State::Current);
        if let State::Current = self.state {
            self.out.get_mut().discard_if_truncated();
        }
    }

    fn write(&mut self, batch: Batch) -> io::Result<()> {
        let Batch { before_rows, rows, after_rows, mut timeline, mut reel, .. } = batch;
        let rows = rows.into_rows().map(Entry::Row);
        self.out.entries(Kind::Totals, before_rows.into_iter().chain(rows).chain(after_rows))?;
        let limit_reached_ns = &self.status.limit_reached_ns;
        let is_full = limit_reached_ns.get().is_some() || self.out.get_mut().get_length() >= self.max_bytes;
        if is_full && (reel.is_some() || !timeline.is_empty()) {
            limit_reached_ns.get_or_init(|| self.clock.now());
            // A flight recorder is what a long run is kept for, so it is written even now.
            timeline.retain(|entry| matches!(entry, Entry::Moment(Moment::History(_))));
            reel = None;
        }
        self.out.entries(Kind::Timeline, timeline)?;
        reel.map_or(Ok(()), |reel| self.out.chunk(Kind::Trace, &reel.encode()?))
    }
}
