//! `include/opscope_abi.h` is what the Rust source says. Run with `UPDATE_HEADER=1` to write it anew.

use std::fs;
use std::path::Path;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(HERE).join(path)).unwrap()
}

/// The library's shared types, as C sees them: atomics are plain words, and the rest is opaque.
fn shared_source() -> String {
    let mut layout = read("../../src/layout.rs").replace("pub const ", "pub const OPSCOPE_");
    for slots in ["COUNTER_SLOTS]", "GAUGE_SLOTS]"] {
        layout = layout.replace(slots, &format!("OPSCOPE_{slots}"));
    }
    let field = |line: &str| match line.split_once("OwnPtr<").or(line.split_once("AtomicPtr<")) {
        Some((name, pointee)) => format!("{name}*mut {}", pointee.replace('>', "")),
        None => line.to_owned(),
    };
    let fields =
        layout.lines().filter(|line| !line.starts_with("use ")).map(field).collect::<Vec<_>>().join("\n");
    let mut source = fields
        .replace("AtomicU64", "u64")
        .replace("AtomicU32", "u32")
        .replace("Solo", "u64")
        .replace("Own", "u64");
    for (file, name) in [
        ("level", "Level"),
        ("probe/inline", "Mode"),
        ("probe/walk", "Stacks"),
        ("symbols/function", "Kind"),
        ("symbols/function", "Role"),
        ("profile/timeline", "Priority"),
        ("profile/keys", "Transfer"),
    ] {
        let text = read(&format!("../../src/{file}.rs"));
        let item = text.split("\n\n").find(|item| item.contains(&format!("pub enum {name} "))).unwrap();
        // A variant that only Rust can use comes last, after one line of comment.
        let rust_only = ["    Observed,", "    Marker,"].iter().find_map(|variant| item.find(variant));
        let shared =
            rust_only.map_or(item.into(), |at| format!("{}}}", &item[..item[..at].rfind("///").unwrap()]));
        let shared = shared.replace("[`Probe::", "`opscope_").replace("`]", "`");
        source += &format!("\n{}", shared.replace("#[repr(u32)]", "#[repr(C)]"));
    }
    source + "\npub struct Profiler; pub struct Task; pub struct Walk;"
}

/// A definition that does nothing, for a prototype.
fn stub(prototype: &str) -> String {
    let body = match prototype {
        _ if prototype.starts_with("void opscope_") => "{}",
        _ if prototype.starts_with("const char *") => "{ return \"\"; }",
        _ if prototype.split('(').next().unwrap().contains('*') => "{ return NULL; }",
        _ => "{ return 0; }",
    };
    format!("static inline {} {body}\n", prototype.trim_end_matches(';'))
}

fn generate() -> String {
    let folder = tempfile::tempdir().unwrap();
    let shared = folder.path().join("shared.rs");
    fs::write(&shared, shared_source()).unwrap();
    let config = cbindgen::Config::from_file(Path::new(HERE).join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(shared);
    let mut header = Vec::new();
    builder.with_src(Path::new(HERE).join("src/lib.rs")).generate().unwrap().write(&mut header);
    let header = String::from_utf8(header).unwrap();

    // The types come first, then the functions, each after its comment.
    let is_prototype =
        |line: &&str| line.ends_with(");") && !line.starts_with("//") && !line.starts_with("typedef");
    let first = header.find(header.lines().find(is_prototype).unwrap()).unwrap();
    let (types, functions) = header.split_at(header[..first].rfind("\n\n").unwrap());
    let (functions, end) = functions.split_at(functions.rfind("#endif").unwrap());
    let stubs: String = functions.lines().filter(is_prototype).map(stub).collect();
    format!(
        "{types}\n\n#ifndef OPSCOPE_DISABLED\n#ifdef __cplusplus\nextern \"C\" {{\n#endif{functions}\
         #ifdef __cplusplus\n}}\n#endif\n\n#else\n#pragma GCC diagnostic push\n\
         #pragma GCC diagnostic ignored \"-Wunused-parameter\"\n{stubs}#pragma GCC diagnostic pop\n#endif\n\n{end}"
    )
}

#[test]
fn the_header_is_up_to_date() {
    let header = generate();
    if std::env::var_os("UPDATE_HEADER").is_some() {
        fs::write(Path::new(HERE).join("include/opscope_abi.h"), &header).unwrap();
    }
    assert!(header == read("include/opscope_abi.h"), "run `UPDATE_HEADER=1 cargo test -p opscope-c`");
}
