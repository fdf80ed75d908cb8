//! Gives procedures their names, and registers them.

use foldhash::HashMap;
use opscope::{Definition, Function, Profiler, Source, limits};
use stak_vm::{Cons, Heap};

use crate::definitions::{self, Definitions};
use crate::fingerprint::{Fingerprint, Fingerprints};
use crate::outline::{Global, Outline, Place};
use crate::ribs::Ribs;

const PROGRAM: &str = "<program>";
const LAMBDA: &str = "<lambda>";

/// A procedure's code, and the function that it is recorded as.
#[derive(Clone, Copy)]
pub(crate) struct Procedure {
    pub(crate) function: Function,
    body: Fingerprint,
}

/// A call instruction, and what it calls.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) procedure: Procedure,
    pub(crate) site: Fingerprint,
}

pub(crate) struct Names<'p> {
    profiler: &'p Profiler,
    source: Option<Source>,
    definitions: Definitions,
    outline: Outline,
    fingerprints: Fingerprints,
    /// By the addresses of the instruction and the callee's body, since the last collection.
    calls: HashMap<u64, Call>,
    /// Saves taking the profiler's lock again after each collection.
    registered: HashMap<(String, Option<u32>, Fingerprint), Function>,
}

impl<'p> Names<'p> {
    pub(crate) fn new(profiler: &'p Profiler) -> Self {
        let (source, definitions, outline, fingerprints, calls, registered) = Default::default();
        Names { profiler, source, definitions, outline, fingerprints, calls, registered }
    }

    pub(crate) fn set_source(&mut self, path: &str, text: &[u8]) {
        self.source = Some(Source::with_text(path, text));
        self.definitions = definitions::scan(&String::from_utf8_lossy(text));
    }

    /// Reads a program that has got as far as the top-level instruction `code`, and returns that code.
    pub(crate) fn begin<H: Heap>(&mut self, ribs: &Ribs<H>, code: Cons) -> Procedure {
        self.forget_addresses();
        self.outline = Outline::take(ribs, &mut self.fingerprints, code);
        let body = self.fingerprint(ribs, code);
        self.register(PROGRAM.into(), Some(1), body)
    }

    pub(crate) fn forget_addresses(&mut self) {
        self.fingerprints.forget_addresses();
        self.calls.clear();
    }

    pub(crate) fn fingerprint<H: Heap>(&mut self, ribs: &Ribs<H>, code: Cons) -> Fingerprint {
        self.fingerprints.of(ribs, code)
    }

    /// The call that the instruction at `site` is about to make.
    #[inline]
    pub(crate) fn call<H: Heap>(&mut self, ribs: &Ribs<H>, site: Cons) -> Option<Call> {
        let body = ribs.callee(site)?;
        let key = (site.index() as u64).rotate_left(32) ^ body.index() as u64;
        Some(self.calls.get(&key).copied().unwrap_or_else(|| {
            let call = self.first_call(ribs, site, body);
            *self.calls.entry(key).or_insert(call)
        }))
    }

    #[cold]
    fn first_call<H: Heap>(&mut self, ribs: &Ribs<H>, site: Cons, body: Cons) -> Call {
        let body = self.fingerprint(ribs, body);
        let procedure = match ribs.called_variable(site) {
            Some((_, name)) => self.of_global(name, body),
            // Stak's own trace counts only calls by name, and so does the plain name here.
            None => self.of_body(body, " (indirect)"),
        };
        Call { procedure, site: self.fingerprint(ribs, site) }
    }

    /// What runs in a frame that was made by the call at `entry` and now stands at `site`. After tail calls
    /// that is not what `entry` called.
    pub(crate) fn running<H: Heap>(&mut self, ribs: &Ribs<H>, entry: Cons, site: Cons) -> Procedure {
        let site = self.fingerprint(ribs, site);
        let called = (ribs.called_variable(entry))
            .and_then(|(symbol, name)| Some((name, self.fingerprint(ribs, ribs.body_in(symbol)?))));
        match (called, self.outline.owners(site)) {
            (Some((name, body)), _) if self.outline.may_contain(body, site) => self.of_global(name, body),
            (_, [first, others @ ..]) if others.iter().all(|other| other == first) => {
                self.of_body(*first, "")
            }
            _ => self.of_body(Fingerprint::default(), ""),
        }
    }

    /// Whether the call instruction at `site` can be one of this procedure's.
    pub(crate) fn may_contain<H: Heap>(&mut self, ribs: &Ribs<H>, procedure: Procedure, site: Cons) -> bool {
        let site = self.fingerprint(ribs, site);
        self.outline.may_contain(procedure.body, site)
    }

    fn of_global(&mut self, name: String, body: Fingerprint) -> Procedure {
        let line = self.outline.line(&self.definitions, &name, body);
        self.register(name, line, body)
    }

    fn of_body(&mut self, body: Fingerprint, suffix: &str) -> Procedure {
        let line = |global: &Global| self.outline.line(&self.definitions, &global.name, global.body);
        let (name, line) = match self.outline.place(body) {
            Place::Program => (PROGRAM.into(), Some(1)),
            Place::Defines(global) => (format!("{}{suffix}", global.name), line(&global)),
            Place::Inside(global) => (format!("<lambda in {}>", global.name), line(&global)),
            Place::Unknown => (LAMBDA.into(), None),
        };
        self.register(name, line, body)
    }

    fn register(&mut self, name: String, line: Option<u32>, body: Fingerprint) -> Procedure {
        if self.registered.len() >= limits::FUNCTIONS {
            self.registered.clear();
        }
        let function = *self.registered.entry((name, line, body)).or_insert_with_key(|(name, line, _)| {
            let definition = Definition { fingerprint: body.get(), ..Definition::new(name) };
            self.profiler.register(match (&self.source, line) {
                (Some(source), Some(line)) => definition.at(source, *line),
                _ => definition,
            })
        });
        Procedure { function, body }
    }
}
