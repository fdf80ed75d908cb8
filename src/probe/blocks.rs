//! One thread's counters for functions. It writes them in place; the sampler folds them.

#![allow(unsafe_code)]

use std::sync::Arc;

use foldhash::HashMap;

use super::edges::NO_LINK;
use super::{Announcement, Probe, Timer};
use crate::layout::{BlockHead, SiteCell};
use crate::profile::Event;
use crate::ring::words::Prepared;
use crate::symbols::{Frame, FunctionInfo, Marker};
use crate::sync::{Own, OwnPtr, Solo, defaults};
use crate::{Callee, limits};

/// The counters of one function on one class of receiver.
#[repr(C)]
pub(crate) struct Block {
    pub(crate) head: BlockHead,
    pub(crate) frame: Frame,
    pub(crate) function: Arc<FunctionInfo>,
    /// The counters of every target but an instruction's first, sorted by pc and target.
    pub(crate) further_targets: Vec<((u32, u32), Solo)>,
    /// The function's timer, once it has one.
    pub(super) timer: OwnPtr<Timer>,
    /// The record of a call to it.
    pub(super) called: Prepared,
    /// What the head points at.
    _sites: Vec<SiteCell>,
}

/// A block of the probe that handed it out. It is not freed before that probe is dropped.
pub(super) type BlockRef = *const BlockHead;

#[derive(Default)]
pub(super) struct Blocks {
    by_callee: HashMap<Callee, Arc<Block>>,
    /// Blocks of `[other]` that are as long as a host's cursor needed them. The last is the longest.
    spare: Vec<Arc<Block>>,
    sites: usize,
}

fn head_of(block: &Arc<Block>) -> BlockRef {
    Arc::as_ptr(block).cast()
}

impl Probe {
    /// Follows a pointer that [`block_of`](Self::block_of) or a frame of this probe gave.
    #[inline(always)]
    pub(super) fn block(&self, block: BlockRef) -> &Block {
        // SAFETY: the head is the first field of a `Block` that `self.blocks` keeps alive.
        unsafe { &*block.cast() }
    }

    /// The counters for a callee; those of `[unknown]` or `[other]` if it is unregistered or past a limit.
    pub(super) fn block_of(&mut self, callee: Callee) -> BlockRef {
        match self.blocks.by_callee.get(&callee) {
            Some(block) => head_of(block),
            None => self.first_sight(callee),
        }
    }

    #[cold]
    fn first_sight(&mut self, callee: Callee) -> BlockRef {
        let frame = callee.frame();
        let marker = Marker::ALL.into_iter().find(|marker| callee == Callee::marker(*marker));
        let function = self.shared.registry().and_then(|registry| {
            registry
                .symbols
                .function(frame.function)
                .filter(|_| registry.symbols.checked(frame) == frame)
                .cloned()
        });
        let Some(function) = function.or_else(|| marker.map(|marker| Arc::new(marker.into()))) else {
            self.misuse();
            return self.block_of(Callee::marker(Marker::Unknown));
        };
        let len = function.extent();
        let full = self.blocks.by_callee.len() >= limits::FUNCTIONS
            || self.blocks.sites + len as usize > limits::SITES;
        if full && marker.is_none() {
            self.station.folded.add(1);
            return self.block_of(Callee::marker(Marker::Other));
        }
        let block = self.new_block(frame, function, len);
        head_of(self.blocks.by_callee.entry(callee).or_insert(block))
    }

    fn new_block(&mut self, frame: Frame, function: Arc<FunctionInfo>, len: u32) -> Arc<Block> {
        let sites = Vec::from(defaults::<SiteCell>(len as usize));
        let base = self.blocks.sites as u32;
        self.blocks.sites += len as usize;
        let mut further_targets: Vec<_> = (function.instructions.iter())
            .flat_map(|from| from.targets.iter().skip(1).map(|to| ((from.pc, *to), Solo::new(0))))
            .collect();
        further_targets.sort_by_key(|(branch, _)| *branch);
        let head = BlockHead {
            sites: OwnPtr::new(sites.as_ptr()),
            len,
            base,
            links: OwnPtr::new(&NO_LINK),
            link_mask: Own::new(0),
            returns: Solo::new(0),
            strays: Solo::new(0),
        };
        let block = Arc::new(Block {
            head,
            frame,
            function,
            further_targets,
            timer: OwnPtr::default(),
            called: Prepared::new(&Event::Call { frame }),
            _sites: sites,
        });
        self.outlet.announce(Announcement::Block(block.clone()));
        block
    }

    /// Gives the top frame counters of `[other]` that are at least `len` long, for a C cursor, which does
    /// not check each pc.
    pub(crate) fn widen(&mut self, len: u32) {
        if !self.settings.blocks {
            return;
        }
        if self.blocks.spare.last().is_none_or(|spare| spare.head.len < len) {
            let other = self.block_of(Callee::marker(Marker::Other));
            let (frame, function) = (self.block(other).frame, self.block(other).function.clone());
            let spare = self.new_block(frame, function, len.checked_next_power_of_two().unwrap_or(len));
            self.blocks.spare.push(spare);
        }
        self.blocks.spare.last().inspect(|spare| self.hot().stack.top().block.set(head_of(spare)));
    }

    /// Points every frame at its counters.
    pub(super) fn find_all_blocks(&mut self) {
        for index in 0..=self.hot().stack.depth() {
            let block = self.block_of(self.hot().stack.slots()[index].callee());
            self.hot().stack.slots()[index].block.set(block);
        }
    }
}
