//! Runs Stak's own compiler with `--debug`, which keeps names and which `stak_compiler` cannot pass.

use std::cell::RefCell;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use stak_device::ReadWriteDevice;
use stak_file::{FileDescriptor, FileSystem, OsFileSystem};
use stak_vm::{Heap, Memory, Value};

use super::cache::{Compiled, Digest, Input, digest};
use super::{Process, environment};

const COMPILER: &[u8] = include_bytes!(concat!(env!("STAK_COMPILER_SOURCES"), "/compile.bc"));
const PRELUDE: &[u8] = include_bytes!(concat!(env!("STAK_COMPILER_SOURCES"), "/prelude.scm"));

/// The variables that tell the compiler where the user's libraries are.
const LIBRARY_VARIABLES: [&str; 2] = ["HOME", "XDG_DATA_HOME"];

/// All that a compilation depends on, except the files that it turns out to read.
pub(super) struct Job<'t> {
    source: &'t [u8],
    environment: Vec<(String, String)>,
}

impl<'t> Job<'t> {
    pub(super) fn new(text: &'t [u8]) -> Self {
        let mut source = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if source.starts_with(b"#!/") || source.starts_with(b"#! ") {
            source = &source[source.iter().position(|&byte| byte == b'\n').unwrap_or(source.len())..];
        }
        let mut environment = environment();
        environment.retain(|(name, _)| LIBRARY_VARIABLES.contains(&name.as_str()));
        environment.sort();
        Job { source, environment }
    }

    pub(super) fn digest(&self) -> Digest {
        let environment = format!("{:?}", self.environment);
        digest([COMPILER, PRELUDE, environment.as_bytes(), self.source].map(digest).as_flattened())
    }

    /// Compiles, or returns the compiler's message.
    pub(super) fn run(&self) -> Result<Compiled, String> {
        let (mut bytecode, mut message, inputs) = (Vec::new(), Vec::new(), RefCell::default());
        let process = Process { command_line: &["stak-compile", "--debug"], environment: &self.environment };
        let device = ReadWriteDevice::new(PRELUDE.chain(self.source), &mut bytecode, &mut message);
        let files = Watched { files: OsFileSystem::new(), inputs: &inputs };
        match process.execute(COMPILER, stak_configuration::DEFAULT_HEAP_SIZE, device, files, None) {
            Ok(()) => Ok(Compiled { inputs: inputs.into_inner(), bytecode }),
            Err(error) if message.is_empty() => Err(error.to_string()),
            Err(_) => Err(String::from_utf8_lossy(&message).trim_end().into()),
        }
    }
}

/// The real file system, noting every file that `include` or `import` looks at.
struct Watched<'i> {
    files: OsFileSystem,
    inputs: &'i RefCell<Vec<Input>>,
}

impl FileSystem for Watched<'_> {
    type Path = Path;
    type PathBuf = PathBuf;
    type Error = io::Error;

    fn open(&mut self, path: &Path, output: bool) -> io::Result<FileDescriptor> {
        self.inputs.borrow_mut().push(Input::as_it_is(path));
        self.files.open(path, output)
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        self.inputs.borrow_mut().push(Input::as_it_is(path));
        self.files.exists(path)
    }

    fn close(&mut self, file: FileDescriptor) -> io::Result<()> {
        self.files.close(file)
    }

    fn read(&mut self, file: FileDescriptor) -> io::Result<Option<u8>> {
        self.files.read(file)
    }

    fn write(&mut self, file: FileDescriptor, byte: u8) -> io::Result<()> {
        self.files.write(file, byte)
    }

    fn flush(&mut self, file: FileDescriptor) -> io::Result<()> {
        self.files.flush(file)
    }

    fn delete(&mut self, path: &Path) -> io::Result<()> {
        self.files.delete(path)
    }

    fn decode_path<H: Heap>(memory: &Memory<H>, list: Value) -> io::Result<PathBuf> {
        OsFileSystem::decode_path(memory, list)
    }
}
