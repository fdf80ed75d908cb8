//! Builds the executable.

use std::path::PathBuf;

use opscope_lua_build::{RUNNER, compiler, files, source_dir};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let (lua, out) = (source_dir(), PathBuf::from(std::env::var("OUT_DIR")?));
    std::fs::write(out.join("main.c"), [RUNNER, include_str!("main.c")].concat())?;
    let mut build = compiler(&lua);
    let objects = build.files(files(&lua, "c")).file(out.join("main.c")).compile_intermediates();
    let mut link = build.get_compiler().to_command();
    let linked = link
        .args(objects)
        .args(["-rdynamic", "-pthread", "-lm", "-ldl", "-o"])
        .arg(out.join("stock-lua"))
        .status()?;
    if linked.success() { Ok(()) } else { Err("the stock Lua could not be linked".into()) }
}
