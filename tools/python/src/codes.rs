//! Which function a code object is. One is registered when it is first seen on a stack, and forgotten as it
//! is freed, so an address that is used again is not confused. Code that never runs is registered only for coverage.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::SystemTime;

use dashmap::DashMap;
use foldhash::fast::RandomState;
use opscope::os::run_file_io;
use opscope::{Definition, Function, Profiler, Source};
use pyo3::prelude::*;
use pyo3::types::{PyCode, PyFunction};

use crate::bytecode::instructions;
use crate::cpython::{Address, CodeAccess, access_live_code};
use crate::shortcuts::Shortcuts;

/// How a code object's frames show in a profile.
#[derive(Clone, Copy, PartialEq)]
pub enum Shows {
    Plain,
    /// With the class of its first argument.
    OnInstance,
    /// With its first argument, which is a class.
    OnClass,
    /// Not at all: it is this package's, or the interpreter's own plumbing.
    Never,
}

/// A code object that is alive.
pub struct Known {
    pub function: Function,
    pub shows: Shows,
    /// The pc of each instruction, with its target if it is a branch.
    pub sites: Vec<(u32, Option<u32>)>,
    /// The length of the bytecode, in code units.
    pub units: usize,
}

impl Known {
    /// The instructions that begin at `pc` or before it.
    pub fn sites_through(&self, pc: u32) -> &[(u32, Option<u32>)] {
        &self.sites[..self.sites.partition_point(|(start, _)| *start <= pc)]
    }
}

pub struct Codes {
    profiler: Arc<Profiler>,
    package_directory: String,
    /// Whether code that never runs is registered too, so that its lines count as missed.
    measures_coverage: bool,
    started: SystemTime,
    known: DashMap<Address, Arc<Known>, RandomState>,
    pub shortcuts: Shortcuts,
    sources: DashMap<String, Source, RandomState>,
    /// Taken for writing as a code object is freed.
    alive: RwLock<()>,
}

impl Codes {
    pub fn new(profiler: Arc<Profiler>, package_directory: String, measures_coverage: bool) -> Self {
        let (known, sources, alive) = Default::default();
        let (started, shortcuts) = (SystemTime::now(), Shortcuts::new());
        Codes { profiler, package_directory, measures_coverage, started, known, shortcuts, sources, alive }
    }

    /// Keeps every code object from being freed.
    pub fn keep_alive(&self) -> RwLockReadGuard<'_, ()> {
        self.alive.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call this before a code object is freed.
    pub fn forget(&self, code: Address) {
        let _nobody_reads = self.alive.write();
        if self.known.remove(&code).is_some() {
            self.shortcuts.remove(code);
        }
    }

    /// What a call needs to know, without a lock once `code` is known. It must stay alive meanwhile.
    #[inline(always)]
    pub fn callee(&self, code: Address, access: impl FnOnce() -> CodeAccess) -> Option<(Function, Shows)> {
        self.shortcuts.get(code).or_else(|| self.callee_without_shortcut(code, access))
    }

    #[cold]
    fn callee_without_shortcut(
        &self,
        code: Address,
        access: impl FnOnce() -> CodeAccess,
    ) -> Option<(Function, Shows)> {
        let known = self.get(code, access)?;
        self.shortcuts.insert(code, known.function, known.shows);
        Some((known.function, known.shows))
    }

    /// Registers `code` if it is new, reading it through `access`. It must stay alive meanwhile; `None` if it is no code object.
    pub fn get(&self, code: Address, access: impl FnOnce() -> CodeAccess) -> Option<Arc<Known>> {
        if let Some(known) = self.known.get(&code) {
            return Some(known.clone());
        }
        let known = Arc::new(self.register(code, &mut access())?);
        self.known.insert(code, known.clone());
        Some(known)
    }

    /// For coverage: registers the live functions of every file that has been seen. A module that was imported
    /// before the profiler started has no other way to its functions.
    pub fn register_unexecuted_functions(&self, py: Python) -> PyResult<()> {
        if !self.measures_coverage {
            return Ok(());
        }
        for object in py.import("gc")?.call_method0("get_objects")?.try_iter()? {
            let Ok(function) = object?.cast_into_exact::<PyFunction>() else { continue };
            let code = function.getattr("__code__")?.cast_into::<PyCode>()?;
            let is_seen = self.sources.contains_key(&*code.getattr("co_filename")?.str()?.to_string_lossy());
            if is_seen && code.getattr("co_name")?.ne(ANNOTATE_NAME)? {
                self.get(code.as_ptr().addr(), || access_live_code(&code));
            }
        }
        Ok(())
    }

    fn register(&self, at: Address, access: &mut CodeAccess) -> Option<Known> {
        let memory = &mut access.memory;
        let code = memory.code(at)?;
        let (file, units) = (memory.text(code.file)?, code.bytecode.len);
        if file.starts_with(&self.package_directory) || code.first_traceable as usize >= units {
            return Some(Known { function: Function(0), shows: Shows::Never, sites: Vec::new(), units });
        }
        let qualified_name = memory.text(code.qualified_name)?;
        let assigned_name =
            is_generated(&file).then(|| memory.read_function_name(access.function, at)).flatten();
        let assigned_name = assigned_name.filter(|assigned| is_better_name(assigned, &qualified_name));
        let (class, name) =
            split_method(&qualified_name).filter(|_| code.is_function && assigned_name.is_none()).unzip();
        let shows = match (class, memory.text(code.first_argument)?.as_str()) {
            (Some(_), "self") => Shows::OnInstance,
            (Some(_), "cls") => Shows::OnClass,
            _ => Shows::Plain,
        };
        let (mut code_bytes, mut nested_code) = (Vec::new(), Vec::new());
        let instructions = instructions(memory, at, &code, &mut code_bytes)?;
        memory.serialize_constant(code.names, &mut code_bytes, &mut nested_code)?;
        memory.serialize_constant(code.constants, &mut code_bytes, &mut nested_code)?;
        let sites = instructions.iter().map(|site| (site.pc, site.targets.first().copied())).collect();
        // Generated code has no file to cover, and gets its name only once it is a function.
        if self.measures_coverage && !is_generated(&file) {
            nested_code.into_iter().for_each(|nested| _ = self.register_nested(nested, access));
        }
        let (source, name) =
            (self.source(file), assigned_name.as_deref().or(name).unwrap_or(&qualified_name));
        let definition = Definition { class, instructions, ..Definition::new(name) }.code(&code_bytes);
        let function = self.profiler.register(definition.at(&source, code.line.try_into().unwrap_or(0)));
        Some(Known { function, shows, sites, units })
    }

    /// Registers a constant of a live code object, unless it is the function that evaluates annotations lazily.
    fn register_nested(&self, at: Address, access: &mut CodeAccess) -> Option<()> {
        let name = access.memory.code(at)?.qualified_name;
        if !self.known.contains_key(&at) && !access.memory.text(name)?.ends_with(ANNOTATE_NAME) {
            let known = self.register(at, access)?;
            self.known.insert(at, Arc::new(known));
        }
        Some(())
    }

    fn source(&self, path: String) -> Source {
        if is_generated(&path) {
            return Source::new(path);
        }
        let read = || {
            // What was written since the start may not be the text that was compiled.
            let file = std::fs::metadata(&path).ok().filter(std::fs::Metadata::is_file)?;
            (file.modified().ok()? <= self.started).then(|| run_file_io(|| std::fs::read(&path)).ok())?
        };
        self.sources.get(&path).map(|source| source.clone()).unwrap_or_else(|| {
            let Some(text) = read() else { return Source::new(&path) };
            self.sources.entry(path.clone()).or_insert(Source::with_text(&path, &text)).clone()
        })
    }
}

/// From 3.14 on, the function that evaluates annotations lazily. Coverage does not count it unless it runs.
const ANNOTATE_NAME: &str = "__annotate__";

/// Whether `file` is a placeholder such as `<string>`.
fn is_generated(file: &str) -> bool {
    file.starts_with('<')
}

/// Whether a function's `__qualname__` names its generated code, as those from `dataclasses` and `namedtuple` do.
/// One from `functools.wraps` does not: all wrappers from one decorator share their code.
fn is_better_name(function_name: &str, code_name: &str) -> bool {
    let [function_leaf, code_leaf] = [function_name, code_name].map(|name| name.rsplit('.').next());
    function_name != code_name && (function_leaf == code_leaf || code_leaf == Some("<lambda>"))
}

/// The class and the name in `f.<locals>.Class.name`. There is no class in `f.<locals>.name`.
fn split_method(qualified_name: &str) -> Option<(&str, &str)> {
    let (scope, name) = qualified_name.rsplit_once('.')?;
    let class = scope.rsplit('.').next().filter(|class| !class.ends_with('>'))?;
    Some((class, name))
}
