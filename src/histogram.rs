//! The totals of a running profiler. The sampler adds to them in batches while any thread reads them.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use dashmap::DashMap;
use dashmap::Entry::{Occupied, Vacant};
use foldhash::fast::RandomState;

use crate::profile::*;
use crate::symbols::{Frame, NameId, StackId, Symbols, ThreadId};
use crate::sync::lock;

/// Fixed, because the default follows the affinity of whichever thread first makes a map.
const SHARDS: usize = 16;

pub(crate) struct Histogram {
    /// The sampler's copy of the registry's symbols, plus the stacks. A symbol is here before any row uses it.
    symbols: RwLock<Symbols>,
    pub(crate) run: Mutex<Run>,
    pub(crate) tables: Tables,
}

macro_rules! define_tables {
    ($($(#[$doc:meta])* $table:ident, $row:ident: $key:ty => $value:ty;)+) => {
        pub(crate) struct Tables {
            $($table: DashMap<$key, $value, RandomState>,)+
        }

        impl Tables {
            fn new() -> Self {
                Tables { $($table: DashMap::with_hasher_and_shard_amount(RandomState::default(), SHARDS),)+ }
            }

            pub(crate) fn has_key_of(&self, row: &Row) -> bool {
                match row {
                    $(Row::$row(key, _) => self.$table.contains_key(key),)+
                }
            }

            /// Adds a later reading, and says whether its key is new.
            pub(crate) fn update(&self, row: &Row) -> bool {
                match row {
                    $(Row::$row(key, value) => match self.$table.entry(*key) {
                        Occupied(mut known) => known.get_mut().update(value),
                        Vacant(new) => {
                            new.insert(value.to_owned());
                            return true;
                        }
                    })+
                }
                false
            }

            pub(crate) fn clear(&self) {
                $(self.$table.clear();)+
            }

            fn copy(&self) -> Totals {
                Totals { $($table: copy_of(&self.$table),)+ }
            }
        }
    };
}

with_tables!(define_tables);

/// With the same hasher, the copy is filled from one end to the other rather than at random.
fn copy_of<K: Copy + Eq + Hash, V: Clone>(table: &DashMap<K, V, RandomState>) -> Table<K, V> {
    let mut copy = Table::with_capacity_and_hasher(table.len(), table.hasher().clone());
    copy.extend(table.iter().map(|row| (*row.key(), row.value().clone())));
    copy
}

impl Histogram {
    pub(crate) fn new(run: Run) -> Self {
        Histogram { symbols: RwLock::default(), run: Mutex::new(run), tables: Tables::new() }
    }

    pub(crate) fn symbols(&self) -> RwLockReadGuard<'_, Symbols> {
        self.symbols.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn symbols_mut(&self) -> RwLockWriteGuard<'_, Symbols> {
        self.symbols.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// The totals so far. They are one consistent cut only if the sampler is held off meanwhile.
    pub(crate) fn profile(&self, timeline: Timeline) -> Profile {
        let totals = self.tables.copy();
        let run = lock(&self.run).clone();
        Profile::trusted(vec![run], self.symbols().clone(), totals, timeline)
    }
}
