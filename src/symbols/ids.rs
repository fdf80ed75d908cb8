//! Typed indices into [`Symbols`](super::Symbols), and the one way to check or renumber them.

use serde::{Deserialize, Serialize};

/// The table that an id points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Name,
    Source,
    Function,
    Stack,
    Thread,
}

impl Space {
    /// Every table, each after those that its items refer to.
    pub(crate) const ALL: [Space; 5] =
        [Space::Name, Space::Source, Space::Function, Space::Stack, Space::Thread];
}

/// A value that holds ids. Reading a file checks them, and merging renumbers them, through this.
pub(crate) trait HasIds {
    /// Calls `visit` on each id held.
    fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32));
}

impl<T: HasIds> HasIds for Option<T> {
    fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
        self.iter_mut().for_each(|inner| inner.visit_ids(visit));
    }
}

impl<T: HasIds> HasIds for Vec<T> {
    fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
        self.iter_mut().for_each(|inner| inner.visit_ids(visit));
    }
}

/// Implements [`HasIds`] for a type, given the fields that hold ids.
macro_rules! has_ids {
    ($type:ty $(: $($field:ident),+)?) => {
        impl $crate::symbols::HasIds for $type {
            #[allow(unused_variables)]
            fn visit_ids(&mut self, visit: &mut impl FnMut($crate::symbols::Space, &mut u32)) {
                $($($crate::symbols::HasIds::visit_ids(&mut self.$field, visit);)+)?
            }
        }
    };
}
pub(crate) use has_ids;

has_ids!(u64);

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident in $space:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $id(pub(crate) u32);

        impl $id {
            /// The position in its table. Ids are dense, so this can index a parallel vector.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl HasIds for $id {
            fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
                visit(Space::$space, &mut self.0);
            }
        }
    )+};
}

ids! {
    /// The name of an opcode, class, phase, counter, watermark, task or event.
    NameId in Name;
    /// A source file.
    SourceId in Source;
    /// A function.
    FunctionId in Function;
    /// A stack. A stack's id is always greater than that of its parent.
    StackId in Stack;
    /// A thread.
    ThreadId in Thread;
}
