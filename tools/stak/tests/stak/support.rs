//! Runs the scenes of `scenes.scm`.

#[path = "../../../cli/tests/hosts/queries.rs"]
mod queries;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use opscope::{Options, Profile, Profiler};
use opscope_stak::Program;
pub use queries::*;

/// A heap so small that it is collected every few hundred calls, at ever different points.
pub const SMALL_HEAP: usize = 50_000;
pub const LARGE_HEAP: usize = 1 << 22;

pub fn scenes(heap: usize) -> Program {
    static SCENES: LazyLock<Program> = LazyLock::new(|| {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stak");
        Program::load_with_cache("tests/stak/scenes.scm", Some(&cache)).unwrap()
    });
    SCENES.clone().with_heap_size(heap)
}

pub fn arguments(scene: &str) -> Vec<String> {
    scene.split(' ').map(String::from).collect()
}

/// Runs a scene on each of `count` threads, and returns their exit statuses.
pub fn play(profiler: &Profiler, count: usize, heap: usize, scene: &str) -> Vec<u8> {
    let program = scenes(heap);
    let run = |worker| program.run(profiler, worker, &arguments(scene)).unwrap();
    profiler.run_workers(threads(count), run).unwrap()
}

/// Profiles a scene that must succeed.
pub fn record(options: impl Into<Options>, heap: usize, scene: &str) -> Profile {
    let profiler = Profiler::start(options).unwrap();
    assert_eq!(play(&profiler, 1, heap, scene), [0]);
    let profile = profiler.finish().unwrap();
    assert_eq!(misuses(&profile), 0);
    profile
}

pub fn calls_by_name(profile: &Profile) -> BTreeMap<String, u64> {
    sum(profile.totals().calls.iter().map(|(call, count)| (name(profile, call.callee), *count)))
}

pub fn collections(profile: &Profile) -> u64 {
    counters(profile).get("collections").copied().unwrap_or(0)
}
