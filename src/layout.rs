//! The memory that the inline probes touch, from Rust and from C alike.
//!
//! `opscope.h` is generated from these declarations. Any change here needs a new [`ABI_VERSION`].
//! Unless a field says otherwise, only the probe's own thread writes it.
//!
//! | written with `Release` | pairs with `Acquire` in |
//! |---|---|
//! | `Hot::request` | `Hot::unanswered` |
//! | `Hot::answered` | `Hot::answered` |
//! | the counter that `Hot::owed` pointed at | the fence in `Counts::fold` |
//! | `ShadowStack::state` and `frames`, `Slot::callee` | `ShadowStack::copy` |
//! | `Tape::head` and `others` | `Tape::extent` |
//! | the words of a `Tape` | `Tape::copy` |

use std::ffi::c_void;

use crate::sync::{AtomicPtr, AtomicU32, AtomicU64, Own, OwnPtr, Solo};

/// The version of this layout and of the C functions.
pub const ABI_VERSION: u32 = 1;
/// The tape is sent to the sampler each time its head reaches a multiple of this.
pub const PAGE_WORDS: u64 = 2048;
/// The multiplier that spreads call edges over their table.
pub const LINK_SPREAD: u64 = 0x5851_f42d_4c95_7f2d;
/// The `site` of a link that is not in use.
pub const VACANT: u64 = 0x7fff_ffff_ffff_ffff;
/// What a push adds to a stack's state: one frame, and one to the count of pushes.
pub const PUSH: u64 = 0x1_0000_0001;
/// A published position with this bit set holds a function id and a pc. Any other is an address.
pub const INDEXED: u64 = 0x8000_0000_0000_0000;
/// The id of `[unknown]`, for a function that has not been registered.
pub const UNKNOWN_FUNCTION: u32 = 1;
/// The watermark `stack`, in frames.
pub const STACK: u32 = 0;
/// The watermark `heap`, in bytes.
pub const HEAP: u32 = 1;
/// The counter of allocations. That of their bytes follows it.
pub const ALLOCATIONS: u32 = 0;
/// The counter of memory reads. That of their bytes follows it.
pub const READS: u32 = 2;
/// The counter of memory writes. That of their bytes follows it.
pub const WRITES: u32 = 4;
/// The length of a probe's array of counters.
pub const COUNTER_SLOTS: usize = 1024;
/// The length of a probe's array of watermarks.
pub const GAUGE_SLOTS: usize = 64;

/// A probe, as the inline code sees it.
#[repr(C)]
pub struct Hot {
    /// The sampler adds one to ask for this thread's attention.
    pub(crate) request: AtomicU64,
    /// For each mode: the last request answered, if calls may take the inline path
    /// of that mode, else 0. So one comparison checks both the mode and the sampler's flag.
    pub(crate) gates: [Own; 4],
    /// The instruction that is running: an address, or bit 63 with a function id above a pc.
    pub(crate) position: Solo,
    /// The shadow stack.
    pub(crate) stack: ShadowStack,
    /// The counter of the last call that an inline path followed. The next one adds that call to it: by then
    /// the address is known, whereas a store to one that is still being looked up holds up later loads.
    /// Storing a counter publishes this field.
    pub(crate) owed: AtomicPtr<AtomicU64>,
    /// What a step does: a `Mode`.
    pub(crate) mode: Own,
    /// The mode, once the host has asked for it since it last changed or the stack was lost.
    pub(crate) settled: Own,
    /// Whether bytecodes are counted in place.
    pub(crate) counts_sites: Own,
    /// Whether calls and branches are counted.
    pub(crate) counts_edges: Own,
    /// The latest bytecodes and events.
    pub(crate) tape: Tape,
    /// The number of the byte whose allocation is sampled next.
    pub(crate) next_allocation: Own,
    /// The last request answered. It is stored after the answer and before the stack next changes.
    pub(crate) answered: AtomicU64,
    /// The rest of the probe, for the C library.
    pub(crate) owner: OwnPtr<c_void>,
    /// The watermarks.
    pub(crate) gauges: [GaugeCell; GAUGE_SLOTS],
    /// The counters.
    pub(crate) counters: [Solo; COUNTER_SLOTS],
}

/// The frames that a thread has entered. Frame 0 is a root that stands for the host.
#[repr(C)]
pub struct ShadowStack {
    /// The number of pushes so far, above 32 bits of depth. Storing it publishes the frames.
    pub(crate) state: AtomicU64,
    /// The frames. Growing publishes a larger copy; the old ones live as long as the probe.
    pub(crate) frames: AtomicPtr<Slot>,
    /// The inline path does not pop at this depth or below.
    pub(crate) floor: Own,
    /// The inline path does not push at this depth or above: the peak so far.
    pub(crate) ceiling: Own,
}

/// One frame of the shadow stack.
#[derive(Default)]
#[repr(C)]
pub struct Slot {
    /// The receiver's class, above 32 bits of function id. The sampler reads nothing else.
    pub(crate) callee: AtomicU64,
    /// The caller's position, which is published again when this frame returns.
    pub(crate) position: Own,
    /// This thread's counters for the callee. Valid in the modes count and record.
    pub(crate) block: OwnPtr<BlockHead>,
    /// Where the function's code starts, if the host publishes addresses.
    pub(crate) origin: Own,
}

/// One thread's counters for one function on one class of receiver.
#[repr(C)]
pub struct BlockHead {
    /// The counters, by pc.
    pub(crate) sites: OwnPtr<SiteCell>,
    /// How many there are.
    pub(crate) len: u32,
    /// The id of the first on the tape.
    pub(crate) base: u32,
    /// The hash table of the call edges that start here.
    pub(crate) links: OwnPtr<Link>,
    /// Its length, a power of two, less one.
    pub(crate) link_mask: Own,
    /// How often the thread came back here from another block.
    pub(crate) returns: Solo,
    /// How many steps lay past the counters: misuse, unless the function is `[other]` or `[unknown]`.
    pub(crate) strays: Solo,
}

/// The counters of one instruction.
#[derive(Default)]
#[repr(C)]
pub struct SiteCell {
    /// How often it was dispatched.
    pub(crate) count: Solo,
    /// How often it branched to its first target.
    pub(crate) taken: Solo,
}

/// An entry in a caller's table of call edges: a key of two words, and its edge.
#[repr(C)]
pub struct Link {
    /// The kind of transfer, above 32 bits of the position's distance from the caller's origin.
    pub(crate) site: Own,
    /// The callee, as in a frame.
    pub(crate) callee: Own,
    /// How often the edge was followed.
    pub(crate) calls: OwnPtr<AtomicU64>,
    /// The callee's counters.
    pub(crate) block: OwnPtr<BlockHead>,
}

/// A ring of words that overwrites its oldest.
#[repr(C)]
pub struct Tape {
    /// The words. Storing one publishes the head before it, so a reader can tell that it was overtaken.
    pub(crate) words: OwnPtr<AtomicU32>,
    /// Their number, less one.
    pub(crate) mask: u64,
    /// How many were ever written. Storing it publishes them.
    pub(crate) head: AtomicU64,
    /// Twice the number that were not bytecodes, plus one while more of those are being written.
    pub(crate) others: AtomicU64,
}

/// A watermark. All three values are signed.
#[repr(C)]
pub struct GaugeCell {
    /// The value.
    pub(crate) current: Solo,
    /// The highest value; the lowest possible one until the watermark is used.
    pub(crate) peak: Solo,
    /// The value beyond which the peak's stack is captured again.
    pub(crate) restack: Own,
}

const _: () = assert!(COUNTER_SLOTS == crate::limits::COUNTERS && GAUGE_SLOTS == crate::limits::WATERMARKS);
const _: () = assert!(UNKNOWN_FUNCTION == crate::symbols::Marker::Unknown as u32);
