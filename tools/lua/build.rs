//! Patches a copy of Lua's source and compiles it, with its dispatch loop once for each mode.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use opscope_lua_build::{RUNNER, compiler, files, source_dir};

const MODES: [&str; 4] = ["OFF", "SAMPLE", "COUNT", "RECORD"];

fn main() -> Result<(), Box<dyn Error>> {
    let includes = ["c".into(), env::var("DEP_OPSCOPE_INCLUDE")?, env::var("DEP_OPSCOPE_LUA_GUEST_INCLUDE")?];
    includes.iter().for_each(|folder| println!("cargo::rerun-if-changed={folder}"));
    let (stock, lua) = (source_dir(), PathBuf::from(env::var("OUT_DIR")?).join("lua"));
    fs::create_dir_all(&lua)?;
    for file in [files(&stock, "c"), files(&stock, "h")].concat() {
        fs::write(lua.join(file.strip_prefix(&stock)?), fs::read(&file)?)?;
    }
    patch(&lua, &fs::read_to_string("c/probes.patch")?)?;
    write_loops(&lua)?;
    fs::write(lua.join("runner.c"), format!("#define RUNNER_HOOKS \"lprobe.h\"\n{RUNNER}"))?;
    // C modules may call any function of Lua's API, so all of it is linked.
    let mut build = compiler(&lua);
    build
        .includes(includes)
        .files(files(&lua, "c"))
        .files(["c/lprobe.c", "c/lnudge.c"])
        .link_lib_modifier("+whole-archive");
    Ok(build.try_compile("opscope_lua")?)
}

fn patch(lua: &Path, patches: &str) -> Result<(), Box<dyn Error>> {
    for part in patches.split("\n--- a/").skip(1) {
        let file = lua.join(part.lines().next().unwrap_or_default());
        let patch = format!("--- a/{}\n", part.trim_end_matches('\n'));
        let patched = diffy::apply(&fs::read_to_string(&file)?, &diffy::Patch::from_str(&patch)?);
        fs::write(&file, patched.map_err(|error| format!("{}: {error}", file.display()))?)?;
    }
    Ok(())
}

/// Each further copy of `lvm.c` gets names of its own for all that it defines. The copies are whole, so
/// that the compiler inlines into each loop just what it inlines into the stock one.
fn write_loops(lua: &Path) -> std::io::Result<()> {
    let header = fs::read_to_string(lua.join("lvm.h"))?;
    let declarations = header.lines().filter(|line| line.starts_with("LUAI_FUNC"));
    let functions: Vec<_> =
        declarations.filter_map(|line| line.split(' ').find(|word| word.starts_with("luaV_"))).collect();
    MODES.iter().try_for_each(|mode| {
        let names: String = functions.iter().map(|name| format!("#define {name} {name}_{mode}\n")).collect();
        let source = format!("#define LPROBE_MODE OPSCOPE_MODE_{mode}\n{names}#include \"lvm.c\"\n");
        fs::write(lua.join(format!("lvm_{mode}.c")), source)
    })
}
