//! A thread's way to the sampler: every record is either sent or counted as dropped.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;

use super::{Announcement, Probe, Stacks, Station};
use crate::limits::{LEAF_FRAMES, ROOT_FRAMES};
use crate::ring::message::{FrameBytes, MESSAGE_BYTES, Message};
use crate::ring::stream::Producer;
use crate::shared::Shared;
use crate::symbols::Marker;
use crate::{Callee, Phase};

/// How long a full ring is waited for while the sampler makes no progress.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Outlet {
    stream: Producer,
    announcer: Sender<Announcement>,
    /// Room for the longest stack, so that sending one never allocates.
    pub(super) frames: Vec<FrameBytes>,
    /// Where the sampler stood when we gave up on it. We do not wait again until it has moved.
    stalled_at: Option<u64>,
}

impl Outlet {
    pub(super) fn new(stream: Producer, announcer: Sender<Announcement>) -> Self {
        Outlet {
            stream,
            announcer,
            frames: Vec::with_capacity(ROOT_FRAMES + LEAF_FRAMES + 2),
            stalled_at: None,
        }
    }

    pub(super) fn announce(&self, counters: Announcement) {
        // Once the profiler has finished, nobody listens.
        let _ = self.announcer.send(counters);
    }

    /// Sends a message that stands for `records` records, followed by `tail`, and says whether it went.
    pub(super) fn send(
        &mut self,
        from: (&Station, &Shared),
        records: u64,
        message: &Message,
        tail: [&[u8]; 2],
    ) -> bool {
        let (station, shared) = from;
        let mut buffer = [0; MESSAGE_BYTES];
        let sent = postcard::to_slice(message, &mut buffer).is_ok_and(|head| {
            let parts = [head, tail[0], tail[1]];
            self.stream.push(&parts) || self.wait_to_push(station, shared, &parts)
        });
        station.recorded.add(records);
        station.dropped.add(if sent { 0 } else { records });
        sent
    }

    #[cold]
    fn wait_to_push(&mut self, station: &Station, shared: &Shared, parts: &[&[u8]]) -> bool {
        let tracing = station.shipped().is_some();
        if !tracing || shared.options.lossy || self.stalled_at == Some(self.stream.consumed()) {
            return false;
        }
        let phase = station.phase.get();
        station.phase.set(u64::from(Phase::RING_FULL.0));
        let backoff = Backoff::new();
        let (mut seen, mut since) = (self.stream.consumed(), Instant::now());
        let sent = loop {
            if self.stream.push(parts) {
                break true;
            }
            if self.stream.consumed() != seen {
                (seen, since) = (self.stream.consumed(), Instant::now());
            } else if since.elapsed() > PATIENCE || shared.is_finished() || shared.is_forked() {
                self.stalled_at = Some(seen);
                break false;
            }
            if backoff.is_completed() {
                std::thread::sleep(Duration::from_micros(50))
            } else {
                backoff.snooze()
            }
        };
        station.phase.set(phase);
        sent
    }
}

impl Probe {
    pub(super) fn send(&mut self, message: Message, tail: [&[u8]; 2]) -> bool {
        self.outlet.send((&self.station, &self.shared), 1, &message, tail)
    }

    /// Sends a message followed by the frames in the outlet.
    pub(super) fn send_with_frames(&mut self, message: Message) -> bool {
        let frames = std::mem::take(&mut self.outlet.frames);
        let sent = self.send(message, [frames.as_flattened(), &[]]);
        self.outlet.frames = frames;
        sent
    }

    /// Sends a message followed by the shadow stack, or by `[unknown]` if the host keeps its own frames.
    pub(super) fn send_with_stack(&mut self, message: Message) -> bool {
        if self.station.stacks() == Stacks::Shadow {
            self.station.hot.stack.copy(&mut self.outlet.frames);
        } else {
            self.outlet.frames.clear();
            self.outlet.frames.push(Callee::marker(Marker::Unknown).0.to_ne_bytes());
        }
        self.send_with_frames(message)
    }
}
