//! Says which function a frame runs, and registers it at first sight.

use std::ffi::{CStr, OsStr, c_void};
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::ptr::null;

use foldhash::{HashMap, HashSet};
use opscope::raw::UNKNOWN_FUNCTION;
use opscope::{Definition, Function, Kind, Profiler};
use opscope_lua_guest::{Catalog, Natives, stored_name};

use crate::ffi::{self, CFunction};
use crate::keeper::Keeper;
use crate::layout::{Code, Frame};
use crate::witnesses::{ADDRESSES, Slot, Witnesses};

/// A chunk's name from this length on is read once, and not for each of its functions.
const LONG_NAME: usize = 1024;
/// After this many closures of one C function that no module holds, the modules are not searched for more.
const SEARCHES: u32 = 64;

pub(crate) const UNKNOWN: Function = Function(UNKNOWN_FUNCTION);

const RECENT: usize = 256;

/// A `Proto` takes about 128 bytes, so neighbours get neighbouring entries.
#[inline(always)]
fn recent_index(address: *const c_void) -> usize {
    address.addr() / 128 % RECENT
}

/// What a call means to the stack, beyond a new frame.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    None,
    /// Any other C function may be a message handler.
    MayHandle,
    Yields,
    Resumes,
}

pub(crate) struct Functions {
    keeper: Keeper,
    catalog: Catalog,
    natives: Natives,
    /// The function of Lua code and of C closures, and the key of a chunk's long name.
    witnesses: Witnesses,
    /// A cache of functions in front of that.
    recent: Box<[(*const c_void, Function, Slot); RECENT]>,
    /// C functions whose closures, if they have any, are all alike.
    by_pointer: HashMap<CFunction, (Function, Effect)>,
    switches: [CFunction; 4],
    failed_searches: HashMap<CFunction, u32>,
    /// Hashes of the sources that were compiled again, each with its file's time.
    compiled: HashSet<u64>,
}

impl Functions {
    pub(crate) fn new(keeper: Keeper) -> Self {
        let mut switches = [null(); 4];
        ffi::opscope_hook_switches(&mut switches);
        // SAFETY: the keeper's stack is ours.
        let natives = unsafe { Natives::new(keeper.state()) };
        let (witnesses, recent) = (Witnesses::new(keeper), Box::new([(null(), UNKNOWN, Slot::default()); _]));
        let (catalog, by_pointer, failed_searches, compiled) = Default::default();
        Functions {
            keeper,
            catalog,
            natives,
            witnesses,
            recent,
            by_pointer,
            switches,
            failed_searches,
            compiled,
        }
    }

    #[inline(always)]
    pub(crate) fn called(&mut self, profiler: &Profiler, frame: Frame) -> (Function, Effect) {
        if let Code::Lua { proto } = frame.code()
            && let (address, function, slot) = self.recent[recent_index(proto)]
            && address == proto
            && self.witnesses.is_alive(slot)
        {
            return (function, Effect::None);
        }
        self.look_up(profiler, frame)
    }

    #[inline(never)]
    fn look_up(&mut self, profiler: &Profiler, frame: Frame) -> (Function, Effect) {
        let (address, effect) = match frame.code() {
            Code::Lua { proto } => (proto, Effect::None),
            Code::Light(function) => return self.native(profiler, function),
            Code::Closure { function, .. } if self.natives.is_hidden(function) => {
                return self.native(profiler, function);
            }
            // A binding such as mlua wraps all of an application's functions in one C function.
            Code::Closure { closure, .. } => (closure, Effect::MayHandle),
        };
        let (function, slot) = match self.witnesses.recall(address) {
            Some((function, slot)) => (Function(function as u32), slot),
            None => self.meet(profiler, frame, address),
        };
        self.recent[recent_index(address)] = (address, function, slot);
        (function, effect)
    }

    /// Like [`called`](Self::called), for a frame that has been running. It may be a script's zone by now.
    pub(crate) fn running(&mut self, profiler: &Profiler, frame: Frame, is_top: bool) -> Function {
        let zone = if is_top { None } else { self.zone(profiler, frame) };
        zone.unwrap_or_else(|| self.called(profiler, frame).0)
    }

    /// The zone that a frame stands for. It must not be its thread's top frame.
    pub(crate) fn zone(&self, profiler: &Profiler, frame: Frame) -> Option<Function> {
        let zone = ffi::opscope_lua_zone as CFunction;
        matches!(frame.code(), Code::Closure { function, .. } if function == zone).then_some(())?;
        // SAFETY: Lua needs a frame's own thread only for the top one.
        let name = self.keeper.briefly(|state| unsafe {
            ffi::lua_getlocal(state, &frame.handle(), 1);
            ffi::text_on_top(state)
        })?;
        Some(profiler.register(Definition::new(&name).kind(Kind::Zone)))
    }

    /// The pc that stands for the line that a frame of Lua code is at.
    pub(crate) fn position(&self, frame: Frame) -> Option<u32> {
        let about = self.keeper.info(frame, c"Sl");
        u32::try_from(about.current_line - about.line_defined).ok()
    }

    #[inline]
    fn native(&mut self, profiler: &Profiler, function: CFunction) -> (Function, Effect) {
        *self.by_pointer.entry(function).or_insert_with(|| {
            let effect = match self.switches.iter().position(|switch| *switch == function) {
                None => Effect::MayHandle,
                Some(0) => Effect::Yields,
                Some(_) => Effect::Resumes,
            };
            // SAFETY: the keeper's stack is ours.
            (unsafe { self.natives.function(profiler, self.keeper.state(), function) }, effect)
        })
    }

    #[cold]
    fn meet(&mut self, profiler: &Profiler, frame: Frame, address: *const c_void) -> (Function, Slot) {
        if self.witnesses.make_room() {
            self.recent.iter_mut().for_each(|entry| entry.0 = null());
        }
        let function = match frame.code() {
            Code::Closure { function, .. } => self.meet_closure(profiler, frame, function),
            _ => self.meet_lua(profiler, frame).unwrap_or(UNKNOWN),
        };
        (function, self.witnesses.remember(address, function.0.into(), frame))
    }

    fn meet_closure(&mut self, profiler: &Profiler, frame: Frame, function: CFunction) -> Function {
        let failures = self.failed_searches.get(&function).copied().unwrap_or(0);
        let stored = (failures < SEARCHES).then(|| self.stored_name(frame)).flatten();
        self.failed_searches.insert(function, if stored.is_some() { 0 } else { failures.saturating_add(1) });
        match stored.or_else(|| self.called_name(frame)) {
            Some(name) => profiler.register(Definition::new(&name).kind(Kind::Native)),
            None => self.native(profiler, function).0,
        }
    }

    /// A function is named by the chunk that defines it. If we have not seen that run, we compile it again.
    fn meet_lua(&mut self, profiler: &Profiler, frame: Frame) -> Option<Function> {
        let (keeper, about) = (self.keeper, self.keeper.info(frame, c"S"));
        // SAFETY: a chunk's name ends in a NUL, and lives as long as any of its functions.
        let source = || unsafe { CStr::from_ptr(about.source) };
        let dump = |omitted| {
            ffi::dumped(omitted, |writer, data| {
                // SAFETY: the closure is on top.
                _ = keeper.with_closure(frame, |state| unsafe { ffi::lua_dump(state, writer, data, 0) })
            })
        };
        if about.line_defined == 0 {
            let dump = dump(null());
            let is_as_on_disk = source().to_bytes().starts_with(b"@") && compile(source()) == dump;
            return self.catalog.add(profiler, &dump, None, is_as_on_disk);
        }
        let chunk = self.chunk_key(frame, &about);
        let code = dump(if about.source_length < LONG_NAME { null() } else { about.source });
        if let Some(known) = self.catalog.find(chunk, &code) {
            return Some(known);
        }
        if self.compiled.len() >= ADDRESSES {
            self.compiled.clear();
        }
        let version = file_of(source()).and_then(|file| file.modified().ok());
        if self.compiled.insert(self.compiled.hasher().hash_one((chunk, version))) {
            self.catalog.add(profiler, &compile(source()), None, true);
        }
        self.catalog.find(chunk, &code).or_else(|| {
            let name = self.stored_name(frame).or_else(|| self.called_name(frame));
            self.catalog.add(profiler, &dump(null()), name, false)
        })
    }

    fn chunk_key(&mut self, frame: Frame, about: &ffi::Debug) -> u64 {
        // SAFETY: a chunk's name lives as long as any of its functions.
        let name = unsafe { std::slice::from_raw_parts(about.source.cast(), about.source_length) };
        if name.len() < LONG_NAME {
            return Catalog::chunk_key(name);
        }
        let known = self.witnesses.recall(about.source.cast());
        known.map(|(key, _)| key).unwrap_or_else(|| {
            let key = Catalog::chunk_key(name);
            self.witnesses.remember(about.source.cast(), key, frame);
            key
        })
    }

    fn stored_name(&self, frame: Frame) -> Option<String> {
        // SAFETY: the closure is on top.
        self.keeper.with_closure(frame, |state| unsafe { stored_name(state, ffi::lua_topointer(state, -1)) })
    }

    /// The variable, field or method that the caller got it from.
    fn called_name(&self, frame: Frame) -> Option<String> {
        let about = self.keeper.info(frame, c"n");
        // SAFETY: both are strings of the caller's code, or constants.
        let [name, what] = [about.name, about.name_what]
            .map(|text| (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }));
        let is_variable = [c"global", c"local", c"upvalue", c"field", c"method"].contains(&what?);
        name.filter(|name| is_variable && ![c"?", c"integer index"].contains(name))
            .map(|name| name.to_string_lossy().into())
    }
}

/// The regular file that a chunk's name gives. Reading a pipe again would take input from the guest.
fn file_of(source: &CStr) -> Option<std::fs::Metadata> {
    std::fs::metadata(OsStr::from_bytes(source.to_bytes().strip_prefix(b"@")?))
        .ok()
        .filter(|file| file.is_file())
}

/// The dump of a chunk, from its name: that is a file's, or else by default the chunk's very text.
fn compile(source: &CStr) -> Vec<u8> {
    let is_text = !matches!(source.to_bytes(), [b'@' | b'=' | 0x1b, ..]);
    if !is_text && file_of(source).is_none() {
        return Vec::new();
    }
    let dump = || {
        // SAFETY: the shim works in a state of its own.
        ffi::dumped(null(), |writer, data| unsafe {
            ffi::opscope_hook_compile(source.as_ptr(), writer, data)
        })
    };
    if is_text { dump() } else { opscope::os::run_file_io(dump) }
}
