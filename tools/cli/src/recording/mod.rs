//! Running a program under the profiler, in this process.

mod guest;
mod inherited;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

pub use guest::Guest;
pub use inherited::restore_inherited_state;
use opscope::Threads;
use opscope::os::SignalMask;
use opscope_lifecycle::{FAILURE_STATUS, HostHooks, RecordOptions, Recording, set_host_hooks};

/// What `record` was asked for.
pub struct RecordRequest {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// The `-e` words, for Forth.
    pub words: Vec<String>,
    pub threads: Threads,
    pub options: RecordOptions,
    /// Whether to run it with no probes and no profiler instead.
    pub bare: bool,
}

impl RecordRequest {
    /// Runs the guest, writes the profile and prints the summary. The status is the first that is not 0.
    pub fn run<G: Guest>(self, guest: G) -> anyhow::Result<u8> {
        restore_inherited_state();
        if self.bare {
            return run_bare(&guest, self.threads);
        }
        let guest = Arc::new(guest);
        let interrupted_guest = guest.clone();
        let interrupt = Box::new(move || interrupted_guest.interrupt());
        set_host_hooks(HostHooks { interrupt: Some(interrupt), ..HostHooks::default() });
        let recording = Recording::start(&self.options, &self.program, G::COUNTS_BYTECODES)?;

        // Signals must reach a guest's thread, to interrupt its blocked calls.
        let (profiler, inherited_mask) = (recording.get_profiler(), SignalMask::block_all());
        let statuses = profiler.run_workers(self.threads, |worker| {
            inherited_mask.restore();
            let status = guest.run(profiler, worker)?;
            // In a child of `fork` this thread is the only one, so its status is that of the process.
            if recording.is_inherited() {
                std::process::exit(status.into());
            }
            Ok(status)
        });
        inherited_mask.restore();
        let status = first_failure(statuses);
        let is_written = recording.finish_program(!matches!(status, Ok(None)));
        Ok(status?.unwrap_or(if is_written { 0 } else { FAILURE_STATUS }))
    }
}

/// A lone interpreter gets this very thread, since a second one makes `malloc` take locks.
fn run_bare(guest: &impl Guest, threads: Threads) -> anyhow::Result<u8> {
    if threads == Threads::default() {
        return guest.run_bare(0, 1);
    }
    Ok(first_failure(threads.run(|index, count| guest.run_bare(index, count)))?.unwrap_or(0))
}

fn first_failure(statuses: Result<Vec<anyhow::Result<u8>>, opscope::Error>) -> anyhow::Result<Option<u8>> {
    Ok(statuses?.into_iter().collect::<anyhow::Result<Vec<_>>>()?.into_iter().find(|status| *status != 0))
}
