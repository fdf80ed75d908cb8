//! Compiles the module's Lua-facing half. Lua's own symbols are left to the application that loads it.

use opscope_lua_build::{compiler, source_dir};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=c");
    // `lua_close` unloads modules, but our signal handler and exit handler stay installed.
    match std::env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "macos" => println!("cargo::rustc-link-arg-cdylib=-Wl,-undefined,dynamic_lookup"),
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete"),
    }
    Ok(compiler(&source_dir()).file("c/module.c").try_compile("opscope_module")?)
}
