//! Compiles the table for scripts against Lua's headers. Lua itself comes from whoever links this crate.

use opscope_lua_build::{compiler, source_dir};

fn main() {
    println!("cargo::rerun-if-changed=c");
    println!("cargo::metadata=include={}/c", env!("CARGO_MANIFEST_DIR"));
    let opscope = std::env::var("DEP_OPSCOPE_INCLUDE").expect("opscope-c says where its header is");
    println!("cargo::rerun-if-changed={opscope}");
    compiler(&source_dir()).include(opscope).files(["c/script.c", "c/hidden.c"]).compile("opscope_script");
}
