//! Compiles the shims against Lua's headers. Lua itself comes from the application.

use opscope_lua_build::{compiler, source_dir};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let includes = [std::env::var("DEP_OPSCOPE_INCLUDE")?, std::env::var("DEP_OPSCOPE_LUA_GUEST_INCLUDE")?];
    includes.iter().chain([&"c".into()]).for_each(|folder| println!("cargo::rerun-if-changed={folder}"));
    Ok(compiler(&source_dir()).includes(includes).file("c/shims.c").try_compile("opscope_hook")?)
}
