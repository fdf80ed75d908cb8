//! Names for C functions, from the modules and metatables that hold them.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};

use foldhash::HashMap;
use opscope::{Definition, Function, Kind, Profiler};

/// A `lua_State`.
pub enum LuaState {}

/// A `lua_CFunction`, which is only compared here and never called.
pub type CFunction = *const c_void;

const REGISTRY: c_int = -1_001_000;
const STRING: c_int = 4;
const TABLE: c_int = 5;

unsafe extern "C" {
    fn lua_checkstack(state: *mut LuaState, room: c_int) -> c_int;
    fn lua_absindex(state: *mut LuaState, index: c_int) -> c_int;
    fn lua_settop(state: *mut LuaState, index: c_int);
    fn lua_pushnil(state: *mut LuaState);
    fn lua_next(state: *mut LuaState, table: c_int) -> c_int;
    fn lua_type(state: *mut LuaState, index: c_int) -> c_int;
    fn lua_tolstring(state: *mut LuaState, index: c_int, len: *mut usize) -> *const c_char;
    fn lua_tocfunction(state: *mut LuaState, index: c_int) -> CFunction;
    fn lua_topointer(state: *mut LuaState, index: c_int) -> *const c_void;
    #[allow(improper_ctypes, reason = "C only hands the names back")]
    fn opscope_lua_hidden_functions(
        found: extern "C" fn(&mut Names, *const c_char, CFunction),
        names: &mut Names,
    );
}

type Names = HashMap<CFunction, String>;

/// The C functions that one interpreter has called.
#[derive(Default)]
pub struct Natives {
    registered: HashMap<CFunction, Function>,
    /// A name, once found, is kept: a program that later stores `table.insert` elsewhere does not rename it.
    names: Names,
    hidden: Vec<CFunction>,
}

impl Natives {
    /// Learns the names of the functions that are loaded so far. Call it before the guest runs.
    ///
    /// # Safety
    /// `state` must be a Lua 5.4 state that this thread may call Lua's API on now.
    pub unsafe fn new(state: *mut LuaState) -> Self {
        extern "C" fn found(names: &mut Names, name: *const c_char, function: CFunction) {
            // SAFETY: the C side passes a string of Lua's, which ends in a NUL.
            names.insert(function, unsafe { CStr::from_ptr(name) }.to_string_lossy().into());
        }
        let mut natives = Natives::default();
        // SAFETY: the first works in a state of its own, and the caller vouches for `state`.
        unsafe {
            opscope_lua_hidden_functions(found, &mut natives.names);
            natives.hidden = natives.names.keys().copied().collect();
            natives.search(state);
        }
        natives
    }

    /// The handle of a C function, which is registered at first sight.
    ///
    /// # Safety
    /// As for [`Natives::new`].
    pub unsafe fn function(
        &mut self,
        profiler: &Profiler,
        state: *mut LuaState,
        function: CFunction,
    ) -> Function {
        if let Some(known) = self.registered.get(&function) {
            return *known;
        }
        if !self.names.contains_key(&function) {
            // SAFETY: the caller vouches for `state`.
            unsafe { self.search(state) };
        }
        let name = self.names.remove(&function).unwrap_or_else(|| linker_name(function));
        *self
            .registered
            .entry(function)
            .or_insert(profiler.register(Definition::new(&name).kind(Kind::Native)))
    }

    /// Whether this is one of the standard library's that no module holds, such as an iterator.
    pub fn is_hidden(&self, function: CFunction) -> bool {
        self.hidden.contains(&function)
    }

    unsafe fn search(&mut self, state: *mut LuaState) {
        let is_new = |function: &CFunction| !function.is_null() && !self.names.contains_key(function);
        // SAFETY: the caller vouches for `state`.
        let found = unsafe { search(state, &|| Some(lua_tocfunction(state, -1)).filter(is_new)) };
        self.names.extend(found);
    }
}

/// The name under which a module or a metatable holds this very closure, given its `lua_topointer`.
///
/// # Safety
/// As for [`Natives::new`].
pub unsafe fn stored_name(state: *mut LuaState, closure: *const c_void) -> Option<String> {
    // SAFETY: the caller vouches for `state`.
    unsafe { search(state, &|| (lua_topointer(state, -1) == closure).then_some(closure)) }.remove(&closure)
}

/// Looks through `package.loaded` and the registry's metatables. `wanted` identifies the value on top.
unsafe fn search(state: *mut LuaState, wanted: &dyn Fn() -> Option<*const c_void>) -> Names {
    // The best name comes from a module rather than a global, then is the shortest, then sorts first.
    let mut best = HashMap::<CFunction, (bool, usize, String)>::default();
    // SAFETY: the caller vouches for `state`, and the stack has room for four tables' keys and values.
    unsafe {
        if lua_checkstack(state, 10) == 0 {
            return Names::default();
        }
        let mut offer = |is_global: bool, name: &dyn Fn() -> String| {
            if let Some(function) = wanted() {
                let name = name();
                let offered = (is_global, name.len(), name);
                best.entry(function)
                    .and_modify(|known| *known = offered.clone().min(known.clone()))
                    .or_insert(offered);
            }
        };
        each_field(state, REGISTRY, &mut |owner| match owner {
            "_LOADED" | "_PRELOAD" => each_field(state, -1, &mut |module| {
                offer(false, &|| {
                    if owner == "_LOADED" { module.into() } else { format!("require {module}") }
                });
                each_field(state, -1, &mut |key| match module {
                    "_G" => offer(true, &|| key.into()),
                    _ => offer(false, &|| format!("{module}.{key}")),
                });
            }),
            class => each_field(state, -1, &mut |key| {
                let class = if class == "FILE*" { "file" } else { class };
                offer(true, &|| format!("{class}:{key}"));
                if key == "__index" {
                    each_field(state, -1, &mut |method| offer(true, &|| format!("{class}:{method}")));
                }
            }),
        });
    }
    best.into_iter().map(|(function, (_, _, name))| (function, name)).collect()
}

/// If the value at `index` is a table, calls `visit` with each key that is a string, and its value on top.
unsafe fn each_field(state: *mut LuaState, index: c_int, visit: &mut dyn FnMut(&str)) {
    // SAFETY: `lua_next` fails only on a key that is not in the table, and `lua_tolstring` allocates only
    // for a number.
    unsafe {
        if lua_type(state, index) != TABLE {
            return;
        }
        let table = lua_absindex(state, index);
        lua_pushnil(state);
        while lua_next(state, table) != 0 {
            if lua_type(state, -2) == STRING {
                let mut len = 0;
                let key = lua_tolstring(state, -2, &mut len);
                visit(&String::from_utf8_lossy(std::slice::from_raw_parts(key.cast(), len)));
            }
            lua_settop(state, -2);
        }
    }
}

/// The name of a function that no table holds: its symbol, or else its place in its library.
fn linker_name(function: CFunction) -> String {
    // SAFETY: `dladdr` only looks at the address, and the strings that it gives live as long as the library.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let text =
            |string: *const c_char| (!string.is_null()).then(|| CStr::from_ptr(string).to_string_lossy());
        libc::dladdr(function, &mut info);
        match (text(info.dli_sname), text(info.dli_fname)) {
            (Some(symbol), _) if info.dli_saddr.cast_const() == function => symbol.into(),
            (_, library) => {
                let library = library.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or("?");
                format!("{library}+{:#x}", function.addr() - info.dli_fbase.addr())
            }
        }
    }
}
