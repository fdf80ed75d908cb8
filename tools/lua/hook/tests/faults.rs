//! The faults that every host is tried with, on stock Lua under mlua.

#![cfg(target_os = "linux")]

#[path = "../../../cli/tests/hosts/guests/mod.rs"]
mod guests;
#[path = "../../../cli/tests/hosts/queries.rs"]
mod queries;
#[path = "../../../cli/tests/hosts/scenes/mod.rs"]
mod scenes;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use guests::Guest;
use opscope::{Profiler, Worker};
use opscope_lua_hook::Attach;
use scenes::Language::Lua;

/// It takes about 280 samples a second, so it takes the soak test to get within 2 points.
const GUESTS: &[Guest] = &[Guest { language: Lua, counts_bytecodes: false, quick_margin: 10.0, play }];

fn play(profiler: &Arc<Profiler>, worker: Worker, scene: &str, number: u64) {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mlua");
        std::fs::create_dir_all(&folder).unwrap();
        Lua.write_scenes(&folder)
    });
    let lua = mlua::Lua::new();
    lua.globals().set("arg", [scene.to_owned(), number.to_string()]).unwrap();
    let program: mlua::Function = lua.load("return assert(loadfile(...))").call(PROGRAM.to_str()).unwrap();
    let _attachment = Attach::to(profiler).worker(worker).mlua(&lua).unwrap();
    program.call::<()>(()).unwrap();
}
