//! The outer interpreter: it reads text, compiles it and has the machine run it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use opscope::{Definition, Probe, Profiler, Source};

use crate::draft::Draft;
use crate::machine::{Machine, Stop};
use crate::memory::CELL;
use crate::observer::{Observer, Tally, Work};
use crate::op::{Op, Service, Word};
use crate::scanner::{Place, Scanner, number};
use crate::syntax::{Control, Dictionary, Directive, Meaning, Text};
use crate::{Error, Fault};

/// The name in a profile of the code between definitions.
const TOP_LEVEL: &str = "(top level)";
const INCLUDE_DEPTH: usize = 64;
const FILE_BYTES: u64 = 64 << 20;

/// A Forth system. After an error it can be used again; after `bye` it ignores all text.
pub struct Forth<'a> {
    pub(crate) machine: Machine,
    pub(crate) observer: Observer<'a>,
    pub(crate) output: &'a mut dyn Write,
    pub(crate) strings: Vec<Rc<[u8]>>,
    /// The index of this thread, and the number of threads.
    pub(crate) thread: [usize; 2],
    pub(crate) ended: bool,
    dictionary: Dictionary,
}

impl<'a> Forth<'a> {
    /// A system that prints to `output`, and runs the dispatch loop that has no probes.
    pub fn new(output: &'a mut dyn Write) -> Self {
        Forth {
            machine: Machine::new(),
            observer: Observer::default(),
            output,
            strings: Vec::new(),
            thread: [0, 1],
            ended: false,
            dictionary: Dictionary::new(),
        }
    }

    /// Has a new system record through a probe of `profiler`.
    pub fn profiled(self, profiler: &'a Profiler, probe: &'a mut Probe) -> Self {
        Forth { observer: Observer::new(profiler, probe), ..self }
    }

    /// Sets what `thread-index` and `thread-count` give.
    pub(crate) fn on_thread(self, index: usize, count: usize) -> Self {
        Forth { thread: [index, count], ..self }
    }

    /// Runs a file.
    ///
    /// # Errors
    /// If it cannot be read, or at the program's first fault.
    pub fn include(&mut self, path: &Path) -> Result<(), Error> {
        let name = path.to_string_lossy();
        let text = self.read(path).map_err(|fault| fault.at(&Source::new(&*name), Place::default()))?;
        self.evaluate(&name, &text)
    }

    /// Runs text, which errors and the profile say is in the file `name`.
    ///
    /// # Errors
    /// At the program's first fault.
    pub fn evaluate(&mut self, name: &str, text: &[u8]) -> Result<(), Error> {
        let mut scanner = Scanner::new(name, text);
        let ran = self.interpret(&mut scanner, 0).inspect_err(|error| self.observer.failed(error));
        let flushed = self.during(Work::Output, |forth| forth.output.flush());
        ran.and(flushed.map_err(|cause| scanner.error(cause.into())))
    }

    /// Does some work in its phase.
    pub(crate) fn during<T>(&mut self, work: Work, action: impl FnOnce(&mut Self) -> T) -> T {
        let previous = self.observer.begin(work);
        let result = action(self);
        self.observer.tell(|probe| _ = probe.leave_phase(previous));
        result
    }

    fn read(&mut self, path: &Path) -> Result<Vec<u8>, Fault> {
        let read = |_: &mut Self| {
            let mut text = Vec::new();
            let len = File::open(path)?.take(FILE_BYTES).read_to_end(&mut text)?;
            if (len as u64) < FILE_BYTES { Ok(text) } else { Err(io::ErrorKind::FileTooLarge.into()) }
        };
        self.during(Work::Input, read).map_err(|cause| Fault::Input { path: path.into(), cause })
    }

    /// Compiles and runs each stretch of text between directives, so that it has sites like any other code.
    fn interpret(&mut self, scanner: &mut Scanner, depth: usize) -> Result<(), Error> {
        while !self.ended {
            let mut draft = Draft::starting_at(scanner.get_offset());
            let next = self.during(Work::Compile, |forth| forth.compile(scanner, &mut draft));
            self.run(draft, scanner)?;
            match next {
                _ if self.ended => {}
                Ok(Some(Meaning::Directive(word, directive))) => {
                    self.obey(word, directive, scanner, depth)?
                }
                Ok(Some(Meaning::Control(word, _))) => return Err(scanner.error(Fault::OnlyInside(word))),
                end => return end.map(drop),
            }
        }
        Ok(())
    }

    /// Compiles up to the end of the text, or up to a directive or word of control flow, which it returns.
    fn compile(&mut self, scanner: &mut Scanner, draft: &mut Draft) -> Result<Option<Meaning>, Error> {
        while let Some(word) = scanner.word() {
            let place = scanner.place;
            match self.look_up(word).map_err(|fault| scanner.error(fault))? {
                Meaning::Op(op) => _ = draft.emit(op, place),
                Meaning::Text(Text::Nothing) => {}
                Meaning::Text(Text::LineComment) => scanner.skip_line(),
                Meaning::Text(Text::Comment) => _ = scanner.text(b')')?,
                Meaning::Text(Text::Print) => _ = draft.emit(self.string(scanner, Service::Print)?, place),
                Meaning::Text(Text::Abort) => {
                    draft.emit_guarded(self.string(scanner, Service::Abort)?, place)
                }
                other => return Ok(Some(other)),
            }
        }
        Ok(None)
    }

    fn look_up(&mut self, word: &[u8]) -> Result<Meaning, Fault> {
        let found = self.during(Work::LookUp, |forth| forth.dictionary.find(word));
        self.observer.count(Tally::LookUps, 1);
        self.observer.count(Tally::Misses, found.is_none().into());
        let unknown = || Fault::UnknownWord(String::from_utf8_lossy(word).chars().take(80).collect());
        found.or_else(|| number(word).map(|value| Meaning::Op(Op::Literal(value)))).ok_or_else(unknown)
    }

    fn string(&mut self, scanner: &mut Scanner, service: fn(u32) -> Service) -> Result<Op, Error> {
        self.strings.push(scanner.text(b'"')?.into());
        Ok(Op::Service(service(self.strings.len() as u32 - 1)))
    }

    fn obey(
        &mut self,
        word: &'static str,
        directive: Directive,
        scanner: &mut Scanner,
        depth: usize,
    ) -> Result<(), Error> {
        let (source, place) = (scanner.source.clone(), scanner.place);
        let here = |fault: Fault| fault.at(&source, place);
        let name = scanner.name(word)?;
        let op = match directive {
            Directive::Colon => {
                Op::Call(self.during(Work::Compile, |forth| forth.define(name, place, scanner))?)
            }
            Directive::Constant => {
                Op::Literal(self.machine.data.open().pop::<1>().map_err(|trap| here(trap.into()))?[0])
            }
            Directive::Variable => Op::Literal(self.create(CELL).map_err(here)?),
            Directive::Create => Op::Literal(self.create(0).map_err(here)?),
            Directive::Include if depth == INCLUDE_DEPTH => return Err(here(Fault::IncludedTooDeeply)),
            Directive::Include => {
                let folder = Path::new(&source.path).parent().unwrap_or(Path::new(""));
                let path = folder.join(&*String::from_utf8_lossy(name));
                let path: PathBuf = path.strip_prefix(".").unwrap_or(&path).components().collect();
                let text = self.read(&path).map_err(here)?;
                return self.interpret(&mut Scanner::new(&path.to_string_lossy(), &text), depth + 1);
            }
        };
        self.during(Work::Define, |forth| forth.dictionary.add(name, op));
        Ok(())
    }

    /// Compiles the body of the definition whose colon is at `start`, and returns its index.
    fn define(&mut self, name: &[u8], start: Place, scanner: &mut Scanner) -> Result<u32, Error> {
        let (mut draft, this) = (Draft::starting_at(scanner.get_offset()), self.machine.words.len() as u32);
        loop {
            let (word, control) = match self.compile(scanner, &mut draft)? {
                Some(Meaning::Control(word, control)) => (word, control),
                Some(Meaning::Directive(word, _)) => return Err(scanner.error(Fault::OnlyOutside(word))),
                _ => return Err(Fault::Unbalanced { word: ":", missing: ";" }.at(&scanner.source, start)),
            };
            let compiled = draft.control(control, (word, scanner.place), this);
            compiled.map_err(|(fault, place)| fault.at(&scanner.source, place))?;
            if let Control::End = control {
                self.observer.count(Tally::Compilations, 1);
                return Ok(self.install(&String::from_utf8_lossy(name), start, draft, scanner));
            }
        }
    }

    fn install(&mut self, name: &str, start: Place, draft: Draft, scanner: &Scanner) -> u32 {
        let (Draft { code, places, text_offset, .. }, source) = (draft, scanner.source.clone());
        let definition =
            Definition::new(name).at(&source, start.line).code(&scanner.get_words_since(text_offset));
        let function = self.observer.register(definition, &code, &places);
        self.machine.words.push(Word { code: code.into(), function, places: places.into(), source });
        self.machine.words.len() as u32 - 1
    }

    /// Runs a stretch of top-level code.
    fn run(&mut self, mut draft: Draft, scanner: &Scanner) -> Result<(), Error> {
        let Some((&first, &last)) = draft.places.first().zip(draft.places.last()) else { return Ok(()) };
        // The value of a constant is not worth a function in the profile.
        if let [Op::Literal(value)] = draft.code[..] {
            return self
                .machine
                .data
                .open()
                .push([value])
                .map_err(|trap| Fault::from(trap).at(&scanner.source, first));
        }
        draft.emit(Op::Exit, last);
        let word = self.install(TOP_LEVEL, first, draft, scanner);
        // A fault leaves the phase and the frames as they are, for the flight recorder to see.
        let previous = self.observer.begin(Work::Execute);
        self.call(word).map_err(|fault| {
            let word = &self.machine.words[self.machine.running.word as usize];
            fault.at(&word.source, word.places[self.machine.running.pc as usize - 1])
        })?;
        self.observer.tell(|probe| _ = probe.leave_phase(previous));
        self.machine.words.pop();
        Ok(())
    }

    /// Runs a word to its end. After a fault, the machine is just past the instruction that had it.
    fn call(&mut self, word: u32) -> Result<(), Fault> {
        self.machine.start(word);
        self.observer.tell(|probe| probe.enter(self.machine.words[word as usize].function));
        while let Stop::Needs(service) = self.observer.dispatch(&mut self.machine)? {
            self.serve(service)?;
            if self.ended {
                self.observer.tell(|probe| probe.unwind(0));
                return Ok(());
            }
        }
        self.observer.tell(Probe::exit);
        Ok(())
    }
}
