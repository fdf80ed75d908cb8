//! One thread's counters for the edges of the call graph, and each caller's hash table of them.
//!
//! The inline paths search a table in line, from Rust and from C. It is never more than half full.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

use super::blocks::BlockRef;
use super::{Announcement, Probe};
use crate::layout::{BlockHead, Link, VACANT};
use crate::profile::Transfer;
use crate::symbols::{Frame, Marker};
use crate::sync::{AtomicU64, Own, OwnPtr};
use crate::{Callee, limits};

/// The table of a function that has called nothing yet. It is never written.
pub(super) static NO_LINK: Link = Link::vacant();

/// The counter of one edge of the call graph.
pub(crate) struct CallEdge {
    pub(crate) calls: AtomicU64,
    pub(crate) caller: Frame,
    pub(crate) pc: Option<u32>,
    pub(crate) callee: Frame,
    pub(crate) transfer: Transfer,
}

#[derive(Default)]
pub(super) struct Edges {
    /// By the addresses of the caller's and the callee's blocks, and the link's key for the call site.
    all: HashMap<(usize, usize, u64), Arc<CallEdge>>,
    /// By the address of the caller's block.
    tables: HashMap<usize, Table>,
    /// In all tables. Several can lead to one edge.
    links: usize,
}

#[derive(Default)]
struct Table {
    /// What the caller's block points at.
    links: Vec<Link>,
    used: usize,
}

impl Link {
    const fn vacant() -> Link {
        let null = std::ptr::null::<AtomicU64>();
        Link {
            site: Own::new(VACANT),
            callee: Own::new(0),
            calls: OwnPtr::new(null),
            block: OwnPtr::new(null.cast()),
        }
    }
}

impl Table {
    /// Adds a new link to this table of `caller`.
    fn add(&mut self, caller: &BlockHead, link: Link) {
        self.used += 1;
        let mut old = Vec::new();
        if 2 * self.used > self.links.len() {
            let larger =
                std::iter::repeat_with(Link::vacant).take((2 * self.used).next_power_of_two()).collect();
            old = std::mem::replace(&mut self.links, larger);
            caller.links.set(self.links.as_ptr());
            caller.link_mask.set(self.links.len() as u64 - 1);
        }
        for link in old.into_iter().chain([link]).filter(|link| link.site.get() != VACANT) {
            let Err(vacant) = caller.link(link.site.get(), Callee(link.callee.get())) else { continue };
            vacant.site.set(link.site.get());
            vacant.callee.set(link.callee.get());
            vacant.calls.set(link.calls.get());
            vacant.block.set(link.block.get());
        }
    }
}

impl Probe {
    /// Counts a transfer from the top frame, if calls are counted, and returns the callee's block.
    /// Frames must have blocks.
    #[inline(always)]
    pub(super) fn follow_edge(&mut self, callee: Callee, transfer: Transfer) -> BlockRef {
        debug_assert!(self.settings.blocks);
        let top = self.hot().stack.top();
        let (from, site) = (top.block.get(), top.site(self.hot().position.get(), transfer));
        let (calls, block) = match self.block(from).head.link(site, callee) {
            Ok(link) => (link.calls.get(), link.block.get()),
            Err(_) => self.link_edge(from, site, callee, transfer),
        };
        // SAFETY: `self.edges` keeps every edge alive.
        let calls = unsafe { &*calls };
        calls.store(calls.load(Relaxed).wrapping_add(self.settings.counting.into()), Relaxed);
        block
    }

    /// Finds an edge that is not in its caller's table, and puts it there if there is room.
    #[inline(never)]
    fn link_edge(
        &mut self,
        from: BlockRef,
        site: u64,
        callee: Callee,
        transfer: Transfer,
    ) -> (*const AtomicU64, BlockRef) {
        let to = self.block_of(callee);
        // In a function without instructions, the position is a leftover from one of its callers.
        let anywhere = (transfer as u64) << 32;
        let key = (from.addr(), to.addr(), if self.block(from).head.len == 0 { anywhere } else { site });
        let calls = match self.edges.all.get(&key) {
            Some(edge) => &raw const edge.calls,
            None if self.edges.all.len() < limits::EDGES => self.new_edge(key, from, to, transfer),
            None => {
                self.station.folded.add(1);
                let other = self.block_of(Callee::marker(Marker::Other));
                self.new_edge((other.addr(), to.addr(), anywhere), other, to, transfer)
            }
        };
        if self.edges.links < 2 * limits::EDGES {
            self.edges.links += 1;
            let link = Link {
                site: Own::new(site),
                callee: Own::new(callee.0),
                calls: OwnPtr::new(calls),
                block: OwnPtr::new(to),
            };
            // SAFETY: a probe never frees a block.
            self.edges.tables.entry(from.addr()).or_default().add(unsafe { &*from }, link);
        }
        (calls, to)
    }

    #[cold]
    fn new_edge(
        &mut self,
        key: (usize, usize, u64),
        from: BlockRef,
        to: BlockRef,
        transfer: Transfer,
    ) -> *const AtomicU64 {
        let (caller, callee) = (self.block(from).frame, self.block(to).frame);
        let edge = self.edges.all.entry(key).or_insert_with(|| {
            let position =
                self.shared.registry().and_then(|registry| registry.locate(self.station.hot.position.get()));
            let pc = position.filter(|(function, _)| *function == caller.function).map(|(_, pc)| pc);
            let edge = Arc::new(CallEdge { calls: AtomicU64::new(0), caller, pc, callee, transfer });
            self.outlet.announce(Announcement::Edge(edge.clone()));
            edge
        });
        &raw const edge.calls
    }
}
