//! The class that a method was called on, by name.

#![allow(unsafe_code)]

use foldhash::HashMap;
use opscope::{Name, Profiler};
use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{Borrowed, ffi};

use crate::codes::Shows;
use crate::cpython::Address;

/// How many names a thread keeps before it starts afresh.
const NAMES: usize = 4096;

/// A class can be freed and its address used again, and holding it would change the program. So the key is
/// its `__name__` string, which is held instead. A built-in class, which lives for good, is its own key.
#[derive(Default)]
pub struct Receivers(HashMap<Address, (Name, Py<PyAny>)>);

impl Receivers {
    #[inline(always)]
    pub fn class_of(&mut self, receiver: Option<Borrowed<PyAny>>, shows: Shows, profiler: &Profiler) -> Name {
        let Some(receiver) = receiver else { return Name::NONE };
        let is_class = shows == Shows::OnClass && receiver.is_instance_of::<PyType>();
        let class = if is_class { receiver.as_ptr().cast() } else { receiver.get_type_ptr() };
        // SAFETY: the receiver keeps the class alive, and its flags say whether it is a heap type.
        let key = unsafe {
            match ffi::PyType_HasFeature(class, ffi::Py_TPFLAGS_HEAPTYPE) {
                0 => class.cast(),
                _ => (*class.cast::<ffi::PyHeapTypeObject>()).ht_name,
            }
        };
        match self.0.get(&key.addr()) {
            Some((name, _)) => *name,
            // SAFETY: the class keeps its name alive.
            None => self.add(unsafe { Bound::from_borrowed_ptr(receiver.py(), key) }, profiler),
        }
    }

    #[cold]
    fn add(&mut self, key: Bound<PyAny>, profiler: &Profiler) -> Name {
        let text = key.cast::<PyType>().map_or_else(|_| Ok(key.clone().cast_into()?), |class| class.name());
        let name = text.map_or(Name::NONE, |text| profiler.name(&text.to_string_lossy()));
        if self.0.len() >= NAMES {
            self.0.drain().for_each(|(_, (_, held))| held.drop_ref(key.py()));
        }
        self.0.insert(key.as_ptr().addr(), (name, key.unbind()));
        name
    }
}
