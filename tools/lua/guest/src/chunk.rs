//! Registering a compiled chunk and every function in it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::HashMap;
use opscope::{Definition, Function, Instruction, Profiler, Source};

use crate::dump::{self, Proto};
use crate::source_file::hash_file;
use crate::{flow, names};

/// How much of a string's first line names a chunk that was loaded from it.
const TITLE_CHARS: usize = 40;

/// Registers the function in a `lua_dump`, and all that are defined within it, each before its children.
/// The result is empty if the bytes are not such a dump.
///
/// Say `just_compiled` if it came from source text a moment ago. Then that file's hash is recorded, and
/// reports can show it. `load_name` is the chunk name that was passed to `lua_load`, which names a stripped chunk.
pub fn register_chunk(
    profiler: &Profiler,
    dump: &[u8],
    load_name: &[u8],
    just_compiled: bool,
) -> Vec<Function> {
    let Some(mut proto) = dump::parse(dump) else { return Vec::new() };
    // Without a chunk name, `load` passes the binary chunk itself.
    proto.source = proto.source.or(Some(load_name).filter(|name| !name.starts_with(b"\x1b")));
    register(profiler, &proto, None, just_compiled, flow::instructions)
}

/// What a host can tell of a function's code.
type Describe = fn(&Proto) -> Vec<Instruction<&'static str>>;

/// `name` is for a function that is not a main chunk, and so was named by code that is not in the dump.
pub(crate) fn register(
    profiler: &Profiler,
    proto: &Proto,
    name: Option<String>,
    just_compiled: bool,
    describe: Describe,
) -> Vec<Function> {
    let source = source_of(proto.chunk_name(), just_compiled);
    let mut chunk = Chunk { profiler, source, describe, seen: HashMap::default(), functions: Vec::new() };
    chunk.register(proto, if proto.line == 0 { Some("main chunk".into()) } else { name });
    chunk.functions
}

fn source_of(chunk_name: &[u8], just_compiled: bool) -> Source {
    match chunk_name {
        [b'@', path @ ..] => {
            let hash = just_compiled.then(|| hash_file(Path::new(OsStr::from_bytes(path)))).flatten();
            Source { path: String::from_utf8_lossy(path).into(), hash }
        }
        [b'=', name @ ..] => Source::new(String::from_utf8_lossy(name)),
        code => {
            let start = String::from_utf8_lossy(&code[..code.len().min(4 * TITLE_CHARS)]);
            let title: String = start.lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect();
            Source::new(format!("[string \"{title}{}\"]", if title.len() < code.len() { "..." } else { "" }))
        }
    }
}

/// What identifies a function: its instructions, constants and upvalues, but not its lines or nested functions.
fn serialize_code(proto: &Proto) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_of_val(&*proto.code) + proto.constants.len());
    bytes.extend(proto.code.iter().flat_map(|code| code.0.to_le_bytes()));
    bytes.extend(proto.constants);
    proto.upvalues.iter().flatten().for_each(|name| bytes.extend(name.iter().chain(b"\0")));
    bytes
}

struct Chunk<'p> {
    profiler: &'p Profiler,
    source: Source,
    describe: Describe,
    /// How many functions have had each name on each line.
    seen: HashMap<(String, u32), u32>,
    functions: Vec<Function>,
}

impl Chunk<'_> {
    fn register(&mut self, proto: &Proto, name: Option<String>) {
        let file = self.source.path.rsplit('/').next().filter(|_| !self.source.path.starts_with('['));
        let name = name.unwrap_or_else(|| format!("{}:{}", file.unwrap_or(&self.source.path), proto.line));
        let name =
            match *self.seen.entry((name.clone(), proto.line)).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                ordinal => format!("{name}#{ordinal}"),
            };
        let definition = Definition::new(&name).at(&self.source, proto.line).code(&serialize_code(proto));
        self.functions.push(self.profiler.register(definition.instructions((self.describe)(proto))));
        for (child, name) in proto.children.iter().zip(names::of_children(proto)) {
            self.register(child, name);
        }
    }
}
