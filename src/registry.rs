//! What hosts have registered with a running profiler. Only cold paths come here, under a lock.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh64::Xxh64;

pub(crate) use crate::layout::INDEXED;
use crate::profile::Accuracy;
use crate::source_paths::SourcePaths;
use crate::symbols::*;
use crate::{Counter, Definition, Phase, limits};

/// The name that takes whatever is past a limit. It is registered first.
pub(crate) const OTHER: NameId = NameId(0);

/// Names that stand for slots of a fixed array in each probe. The last slot takes the overflow.
#[derive(Default)]
pub(crate) struct Slots<T>(pub(crate) Vec<(NameId, T)>);

impl<T: Default> Slots<T> {
    pub(crate) fn add(&mut self, name: NameId, detail: T, limit: usize) -> u32 {
        let slot = self.0.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            match limit - self.0.len() {
                0 => {}
                1 => self.0.push((OTHER, T::default())),
                _ => self.0.push((name, detail)),
            }
            self.0.len() - 1
        });
        slot as u32
    }
}

/// Where a copy of a function's code lies in memory.
struct Placement {
    function: FunctionId,
    end: u64,
    stride: u64,
}

#[derive(Default)]
pub(crate) struct Registry {
    /// Everything but stacks, which the sampler adds to its own copy.
    pub(crate) symbols: Symbols,
    pub(crate) phases: Slots<()>,
    pub(crate) counters: Slots<()>,
    pub(crate) watermarks: Slots<Accuracy>,
    /// Each with the size of its batches.
    pub(crate) shared_watermarks: Slots<u64>,
    /// How often something was past a limit.
    pub(crate) folded: u64,
    pub(crate) source_paths: SourcePaths,
    labels: BTreeMap<String, String>,
    /// By start address. They never overlap.
    placements: BTreeMap<u64, Placement>,
    instructions: usize,
}

/// Shortens a text to the limit. The checksum keeps long names with one beginning apart.
pub(crate) fn shortened(text: &str) -> Cow<'_, str> {
    if text.len() <= limits::NAME_BYTES {
        return text.into();
    }
    let kept = &text[..text.floor_char_boundary(limits::NAME_BYTES - 16)];
    format!("{kept}…{:08x}", crc32fast::hash(text.as_bytes())).into()
}

/// The fingerprint of a function whose host gave no code. Source positions are not part of it.
fn hash_instructions(instructions: &[Instruction<&str>]) -> Option<u64> {
    let mut hasher = Xxh64::new(0);
    for Instruction { pc, opcode, next, targets, .. } in instructions {
        let next = match next {
            Next::Following => pc.wrapping_add(1),
            Next::Jump(target) => *target,
            Next::Leave => u32::MAX,
        };
        hasher.update(opcode.as_bytes());
        [pc, &next].into_iter().chain(targets).for_each(|pc| hasher.update(&pc.to_le_bytes()));
    }
    (!instructions.is_empty()).then(|| hasher.digest())
}

impl Registry {
    pub(crate) fn new(labels: BTreeMap<String, String>) -> Self {
        let mut registry = Registry { labels, source_paths: SourcePaths::new(), ..Registry::default() };
        registry.name(Marker::Other.name());
        for marker in Marker::ALL {
            // Every bytecode of a function past a limit counts as the one instruction of `[other]`.
            let instructions =
                Vec::from_iter((marker == Marker::Other).then(|| Instruction::new(0, OTHER, 0)));
            registry.symbols.add_function(FunctionInfo { instructions, ..marker.into() });
        }
        registry.phases.0 = Phase::BUILT_IN.map(|name| (registry.name(name), ())).into();
        registry.counters.0 = Counter::BUILT_IN.map(|name| (registry.name(name), ())).into();
        registry.watermarks.0 = ["stack", "heap"].map(|name| (registry.name(name), Accuracy::Exact)).into();
        registry
    }

    /// Adds a symbol, unless it is new and its table is full.
    fn add(&mut self, symbol: Symbol, full: bool) -> Option<u32> {
        let id = if full { self.symbols.find(&symbol) } else { Some(self.symbols.add(symbol)) };
        self.folded += u64::from(id.is_none());
        id
    }

    fn is_full(&self, space: Space) -> bool {
        self.symbols.len(space) >= limits::FUNCTIONS
    }

    pub(crate) fn name(&mut self, name: &str) -> NameId {
        let name = shortened(name);
        let known = self.symbols.find_name(&name);
        known
            .or_else(|| self.add(Symbol::Name(name.into()), self.is_full(Space::Name)).map(NameId))
            .unwrap_or(OTHER)
    }

    pub(crate) fn source(&mut self, source: &Source) -> Option<SourceId> {
        let source = Source { path: shortened(self.source_paths.get_name(source)).into(), hash: source.hash };
        self.add(Symbol::Source(source), self.is_full(Space::Source)).map(SourceId)
    }

    pub(crate) fn function(&mut self, definition: Definition) -> FunctionId {
        let Definition { name, class, kind, source, line, mut instructions, fingerprint } = definition;
        instructions.sort_by_key(|instruction| instruction.pc);
        instructions.dedup_by_key(|instruction| instruction.pc);
        let fingerprint = fingerprint.or_else(|| hash_instructions(&instructions));
        let mut intern = |mut instruction: Instruction<&str>| {
            if instruction.targets.len() > 1 {
                let mut seen = foldhash::HashSet::default();
                instruction.targets.retain(|target| seen.insert(*target));
            }
            let opcode = self.name(instruction.opcode);
            instruction.with_opcode(opcode)
        };
        let function = FunctionInfo {
            instructions: instructions.into_iter().map(&mut intern).collect(),
            name: shortened(name).into(),
            class: class.map(|class| self.name(class)),
            source: source.and_then(|source| self.source(source)),
            kind,
            line,
            fingerprint,
        };
        let size =
            function.instructions.iter().map(|instruction| 1 + instruction.targets.len()).sum::<usize>();
        let full = self.is_full(Space::Function)
            || size.max(function.extent() as usize) > limits::FUNCTION_SIZE
            || self.instructions + size > limits::SITES;
        let before = self.symbols.len(Space::Function);
        let id = self.add(Symbol::Function(Arc::new(function)), full);
        self.instructions += size * (self.symbols.len(Space::Function) - before);
        id.map_or(Marker::Other.id(), FunctionId)
    }

    /// A thread of its own for each call: a name that is taken gets a number.
    pub(crate) fn thread(&mut self, name: &str) -> ThreadId {
        let count = self.symbols.len(Space::Thread);
        if count >= limits::THREADS {
            self.folded += 1;
            return self.other_thread();
        }
        let mut thread = Thread { name: shortened(name).into(), labels: self.labels.clone() };
        while self.symbols.find(&Symbol::Thread(thread.clone())).is_some() {
            thread.name = format!("{} #{count}", thread.name);
        }
        self.symbols.add_thread(thread)
    }

    pub(crate) fn other_thread(&mut self) -> ThreadId {
        self.symbols.add_thread(Thread { name: Marker::Other.name().into(), labels: self.labels.clone() })
    }

    /// Notes that `bytes` bytes from `start` hold a function's code, and forgets what lay there before.
    pub(crate) fn place(&mut self, function: FunctionId, start: u64, bytes: u64, stride: u64) {
        let end = start.saturating_add(bytes);
        while let Some((&old, _)) =
            self.placements.range(..end).next_back().filter(|(_, old)| old.end > start)
        {
            self.placements.remove(&old);
        }
        self.placements.insert(start, Placement { function, end, stride: stride.max(1) });
    }

    pub(crate) fn retire(&mut self, start: u64) {
        self.placements.remove(&start);
    }

    /// The function and pc that a published position names. The function is registered; the pc is unchecked.
    pub(crate) fn locate(&self, position: u64) -> Option<(FunctionId, u32)> {
        let (function, pc) = if position & INDEXED != 0 {
            (FunctionId(((position ^ INDEXED) >> 32) as u32), position as u32)
        } else {
            let (start, placed) = self.placements.range(..=position).next_back()?;
            (position < placed.end).then(|| (placed.function, ((position - start) / placed.stride) as u32))?
        };
        (function.index() < self.symbols.len(Space::Function)).then_some((function, pc))
    }
}
