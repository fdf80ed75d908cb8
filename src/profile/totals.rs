//! The tables of a profile. Adding a table is one line in [`with_tables`].

use std::collections::hash_map::Entry;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use super::*;
use crate::symbols::{Frame, HasIds, NameId, Space, StackId, ThreadId};

/// One table: a figure for each key, in no particular order. Keys whose figure is zero are left out.
pub type Table<K, V> = foldhash::HashMap<K, V>;

/// Passes the list of tables to a macro. Their order is part of the file format.
macro_rules! with_tables {
    ($define:ident) => {
        $define! {
            /// Sampled time by stack: the source of call trees.
            signatures, Signature: Signature => Weight;
            /// Sampled time by instruction: the source of time by line and by opcode. Time in a native
            /// function goes to the instruction that called it.
            positions, Position: Site => Weight;
            /// How often each instruction was dispatched.
            sites, Site: Site => u64;
            /// How often each branch was taken. [`Profile::edges`] derives the other edges.
            branches, Branch: Branch => u64;
            /// How often each caller passed control to each callee.
            calls, Call: Call => u64;
            /// How often a thread moved into a frame from a different one, by a call, a return or a switch.
            changes, Change: On<Frame> => u64;
            /// Exact durations of calls and phases.
            timings, Timing: On<Activity> => Timing;
            /// How often each phase was entered.
            phases, Phase: On<NameId> => u64;
            /// The counters of the host and the guest.
            counters, Counter: On<NameId> => u64;
            /// Allocations by stack.
            allocations, Allocation: On<StackId> => Allocated;
            /// The host's cost unit, exactly, by the stack that was charged.
            costs, Cost: On<StackId> => u64;
            /// Watermarks.
            watermarks, Watermark: Gauge => Mark;
            /// Each thread's time and losses.
            threads, Thread: ThreadId => Account;
        }
    };
}
pub(crate) use with_tables;

/// Puts `value` under `key`, combining it with what is there. Says whether the key is new.
fn combine<K: Hash + Eq, V>(table: &mut Table<K, V>, key: K, value: V, with: fn(&mut V, &V)) -> bool {
    let rows = table.len();
    match table.entry(key) {
        Entry::Occupied(mut known) => with(known.get_mut(), &value),
        Entry::Vacant(new) => drop(new.insert(value)),
    }
    table.len() > rows
}

macro_rules! define_totals {
    ($($(#[$doc:meta])* $table:ident, $row:ident: $key:ty => $value:ty;)+) => {
        /// Everything that adds up.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Totals {
            $($(#[$doc])* pub $table: Table<$key, $value>,)+
        }

        /// One row of any table.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(crate) enum Row {
            $($row($key, $value),)+
        }

        impl Totals {
            /// Adds a later reading from the same run, and says whether its key is new.
            pub(crate) fn update(&mut self, row: Row) -> bool {
                match row {
                    $(Row::$row(key, value) => combine(&mut self.$table, key, value, Tally::update),)+
                }
            }

            /// Adds a row of another run.
            pub(crate) fn merge(&mut self, row: Row) {
                match row {
                    $(Row::$row(key, value) => _ = combine(&mut self.$table, key, value, Tally::merge),)+
                }
            }

            pub(crate) fn rows(&self) -> impl Iterator<Item = Row> {
                let tables: [Box<dyn Iterator<Item = Row>>; _] = [
                    $(Box::new(self.$table.iter().map(|(key, value)| Row::$row(*key, value.to_owned()))),)+
                ];
                tables.into_iter().flatten()
            }

            pub(crate) fn into_rows(self) -> impl Iterator<Item = Row> {
                std::iter::empty()$(.chain(self.$table.into_iter().map(|(key, value)| Row::$row(key, value))))+
            }

            pub(crate) fn len(&self) -> usize {
                0 $(+ self.$table.len())+
            }
        }

        impl HasIds for Row {
            fn visit_ids(&mut self, visit: &mut impl FnMut(Space, &mut u32)) {
                match self {
                    $(Row::$row(key, value) => {
                        key.visit_ids(visit);
                        value.visit_ids(visit);
                    })+
                }
            }
        }
    };
}

with_tables!(define_totals);
