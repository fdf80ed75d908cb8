//! Names, sources, functions, stacks and threads, each stored once and known by a small id.
//!
//! Ids mean nothing outside the [`Symbols`] that issued them.

mod function;
mod ids;
mod stored;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use function::{FunctionInfo, Instruction, Kind, Marker, Next, Role, Source};
pub use ids::{FunctionId, NameId, SourceId, StackId, ThreadId};
pub(crate) use ids::{HasIds, Space, has_ids};
use stored::StoredSymbol;

/// The length of each table, in the order of [`Space::ALL`].
pub(crate) type Lens = [usize; Space::ALL.len()];

type Set<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// A function, with the class of the object that it was called on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The function that runs.
    pub function: FunctionId,
    /// The receiver's class, if the host gave one.
    pub receiver: Option<NameId>,
}

impl From<FunctionId> for Frame {
    fn from(function: FunctionId) -> Self {
        Frame { function, receiver: None }
    }
}

has_ids!(Frame: function, receiver);

/// A stack: a leaf frame on top of a shorter stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stack {
    /// The callers; `None` for a root.
    pub parent: Option<StackId>,
    /// The leaf.
    pub frame: Frame,
}

has_ids!(Stack: parent, frame);

/// A thread. Merging adds up threads that have the same name and labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Thread {
    /// Its name, unique within a run.
    pub name: String,
    /// The labels of its run: `host`, `process` and the user's own.
    pub labels: BTreeMap<String, String>,
}

has_ids!(Thread);

/// The tables that ids point into. Index it with an id: `symbols[function].name`.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    names: Set<Arc<str>>,
    sources: Set<Source>,
    functions: Set<Arc<FunctionInfo>>,
    stacks: Set<Stack>,
    threads: Set<Thread>,
}

fn intern<T: Hash + Eq>(set: &mut Set<T>, value: T) -> u32 {
    set.insert_full(value).0 as u32
}

impl Symbols {
    /// The id of this name, added if it is new.
    pub fn add_name(&mut self, name: &str) -> NameId {
        self.find_name(name).unwrap_or_else(|| NameId(intern(&mut self.names, name.into())))
    }

    /// The id of this source file, added if it is new.
    pub fn add_source(&mut self, source: Source) -> SourceId {
        SourceId(intern(&mut self.sources, source))
    }

    /// The id of this function, added if it is new.
    pub fn add_function(&mut self, function: impl Into<Arc<FunctionInfo>>) -> FunctionId {
        FunctionId(intern(&mut self.functions, function.into()))
    }

    /// The id of the stack with `frame` on top of `parent`, added if it is new.
    pub fn add_stack(&mut self, parent: Option<StackId>, frame: Frame) -> StackId {
        StackId(intern(&mut self.stacks, Stack { parent, frame }))
    }

    /// The id of this thread, added if it is new.
    pub fn add_thread(&mut self, thread: Thread) -> ThreadId {
        ThreadId(intern(&mut self.threads, thread))
    }

    /// The id of this name, if it is known.
    pub(crate) fn find_name(&self, name: &str) -> Option<NameId> {
        self.names.get_index_of(name).map(|index| NameId(index as u32))
    }

    /// The frames of a stack, leaf first.
    pub fn frames(&self, stack: StackId) -> impl Iterator<Item = Frame> {
        std::iter::successors(Some(self[stack]), |stack| stack.parent.map(|parent| self[parent]))
            .map(|stack| stack.frame)
    }

    /// A frame as `Receiver(DefiningClass)>>selector`. The bracketed class is left out when the two are
    /// the same, a block ends in `[]`, and a plain function is just its name.
    pub fn signature(&self, frame: Frame) -> String {
        let function = &self[frame.function];
        let owner = match (frame.receiver, function.class) {
            (Some(receiver), Some(class)) if receiver != class => {
                format!("{}({})>>", &self[receiver], &self[class])
            }
            (Some(class), _) | (None, Some(class)) => format!("{}>>", &self[class]),
            (None, None) => String::new(),
        };
        let block = if function.kind == Kind::Block { "[]" } else { "" };
        format!("{owner}{}{block}", function.name)
    }

    pub(crate) fn len(&self, space: Space) -> usize {
        match space {
            Space::Name => self.names.len(),
            Space::Source => self.sources.len(),
            Space::Function => self.functions.len(),
            Space::Stack => self.stacks.len(),
            Space::Thread => self.threads.len(),
        }
    }

    /// Whether every id in `value` points at something here.
    pub(crate) fn knows(&self, value: &mut impl HasIds) -> bool {
        let mut known = true;
        value.visit_ids(&mut |space, id| known &= (*id as usize) < self.len(space));
        known
    }

    /// A frame that came from a host, with `[unknown]` for a function that was never registered.
    pub(crate) fn checked(&self, frame: Frame) -> Frame {
        let known = frame.function.index() < self.functions.len();
        Frame {
            function: if known { frame.function } else { Marker::Unknown.id() },
            receiver: frame.receiver.filter(|receiver| receiver.index() < self.names.len()),
        }
    }

    /// The symbol at `index` of a table.
    fn symbol(&self, space: Space, index: usize) -> Symbol {
        match space {
            Space::Name => Symbol::Name(self.names[index].clone()),
            Space::Source => Symbol::Source(self.sources[index].clone()),
            Space::Function => Symbol::Function(self.functions[index].clone()),
            Space::Stack => Symbol::Stack(self.stacks[index]),
            Space::Thread => Symbol::Thread(self.threads[index].clone()),
        }
    }

    /// The length of each table.
    pub(crate) fn lens(&self) -> Lens {
        Space::ALL.map(|space| self.len(space))
    }

    /// The symbols that were added since the tables had these lengths, each after those that it refers to.
    pub(crate) fn after(&self, lens: Lens) -> impl Iterator<Item = Symbol> {
        let new =
            move |space| (lens[space as usize]..self.len(space)).map(move |index| self.symbol(space, index));
        Space::ALL.into_iter().flat_map(new)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Symbol> {
        self.after(Lens::default())
    }

    /// A function whose id came from a host.
    pub(crate) fn function(&self, function: FunctionId) -> Option<&Arc<FunctionInfo>> {
        self.functions.get_index(function.index())
    }

    /// The index of a symbol, if it is known.
    pub(crate) fn find(&self, symbol: &Symbol) -> Option<u32> {
        let index = match symbol {
            Symbol::Name(name) => self.names.get_index_of(name),
            Symbol::Source(source) => self.sources.get_index_of(source),
            Symbol::Function(function) => self.functions.get_index_of(function),
            Symbol::Stack(stack) => self.stacks.get_index_of(stack),
            Symbol::Thread(thread) => self.threads.get_index_of(thread),
        };
        index.map(|index| index as u32)
    }

    /// Adds a symbol if it is new, and returns its index.
    pub(crate) fn add(&mut self, symbol: Symbol) -> u32 {
        match symbol {
            Symbol::Name(name) => intern(&mut self.names, name),
            Symbol::Source(source) => intern(&mut self.sources, source),
            Symbol::Function(function) => intern(&mut self.functions, function),
            Symbol::Stack(stack) => intern(&mut self.stacks, stack),
            Symbol::Thread(thread) => intern(&mut self.threads, thread),
        }
    }
}

macro_rules! tables {
    ($($table:ident: $id:ident => $item:ty;)+) => {$(
        impl Index<$id> for Symbols {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.index()]
            }
        }

        impl Symbols {
            #[doc = concat!("All ", stringify!($table), ", by ascending id.")]
            pub fn $table(&self) -> impl ExactSizeIterator<Item = ($id, &$item)> + DoubleEndedIterator {
                (0..self.$table.len() as u32).map(|index| ($id(index), &self[$id(index)]))
            }
        }
    )+};
}

tables! {
    names: NameId => str;
    sources: SourceId => Source;
    functions: FunctionId => FunctionInfo;
    stacks: StackId => Stack;
    threads: ThreadId => Thread;
}

/// One item of any table. It takes the next id of that table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredSymbol", into = "StoredSymbol")]
pub(crate) enum Symbol {
    Name(Arc<str>),
    Source(Source),
    Function(Arc<FunctionInfo>),
    Stack(Stack),
    Thread(Thread),
}

impl Symbol {
    pub(crate) fn space(&self) -> Space {
        match self {
            Symbol::Name(_) => Space::Name,
            Symbol::Source(_) => Space::Source,
            Symbol::Function(_) => Space::Function,
            Symbol::Stack(_) => Space::Stack,
            Symbol::Thread(_) => Space::Thread,
        }
    }
}

impl HasIds for Symbol {
    fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
        match self {
            Symbol::Function(function) => Arc::make_mut(function).visit_ids(visit),
            Symbol::Stack(stack) => stack.visit_ids(visit),
            Symbol::Name(_) | Symbol::Source(_) | Symbol::Thread(_) => {}
        }
    }
}
