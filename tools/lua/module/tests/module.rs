//! The module under the system's `lua5.4`.

#[path = "../../../capi/tests/built/mod.rs"]
mod built;
#[path = "../../../cli/tests/hosts/processes/mod.rs"]
mod processes;
#[path = "../../../cli/tests/hosts/queries.rs"]
mod queries;
#[path = "../../../cli/tests/hosts/scenes/mod.rs"]
mod scenes;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use opscope::profile::{Accuracy, Coverage};
use opscope::{Level, Profile, Profiler};
use processes::{Host, Request};
use queries::*;

/// For the faults that every host is tried with.
const HOSTS: &[Host] = &[Host { language: scenes::Language::Lua, is_module: true, command: preload }];

fn preload(request: &Request) -> Command {
    let mut lua = lua();
    lua.env("OPSCOPE_LEVEL", request.level.name())
        .env("OPSCOPE_OUTPUT", request.output)
        .env("OPSCOPE_RATE", "1009");
    lua.args(["-l", "opscope"]).arg(request.program).args([request.scene, &request.number.to_string()]);
    lua
}

/// The interpreter, with the module on its path: the template has no `?`, so it is the last resort for any name.
fn lua() -> Command {
    with_module_path("lua5.4")
}

fn with_module_path(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let library = built::library(std::env::consts::DLL_EXTENSION);
    let mut lua = Command::new(program);
    lua.env("LUA_CPATH_5_4", format!("./?.so;{}", library.display()));
    lua
}

/// A working directory with `script.lua` in it.
struct Place(tempfile::TempDir);

impl Place {
    fn with(script: &str) -> Place {
        let place = Place(tempfile::tempdir().unwrap());
        std::fs::write(place.file("script.lua"), script).unwrap();
        place
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn lua(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Command {
        let mut lua = lua();
        lua.current_dir(&self.0).envs(variables.iter().copied()).args(arguments);
        lua
    }

    /// Runs `lua5.4 -l opscope script.lua`.
    fn preloaded(&self, variables: &[(&str, &str)]) -> Output {
        self.lua(&["-l", "opscope", "script.lua"], variables).output().unwrap()
    }

    fn profile(&self, name: &str) -> Profile {
        let profile = opscope::file::read(self.file(name)).unwrap();
        assert!(profile.runs()[0].finished);
        assert_eq!(misuses(&profile), 0);
        profile
    }
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

const COUNT: (&str, &str) = ("OPSCOPE_LEVEL", "count");

/// Calls by the name and line of caller and callee.
fn edges(profile: &Profile) -> BTreeMap<String, u64> {
    let label = |frame: opscope::symbols::Frame| {
        format!("{}:{}", name(profile, frame), profile.symbols()[frame.function].line)
    };
    sum(profile
        .totals()
        .calls
        .iter()
        .map(|(call, count)| (format!("{}>{}", label(call.caller), label(call.callee)), *count)))
}

#[test]
fn call_counts_equal_those_of_the_patched_lua() {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../benches/lua");
    let sizes = [
        "fib 20",
        "orbits 50",
        "pipeline 3",
        "queens 6",
        "routes 1",
        "shapes 10",
        "sieve 2",
        "sorting 1",
        "trees 6",
        "words 2",
    ];
    for (program, size) in sizes.map(|line| line.split_once(' ').unwrap()) {
        let (place, path) = (Place::with(""), programs.join(format!("{program}.lua")));
        let stock = place
            .lua(&["-l", "opscope", path.to_str().unwrap(), size], &[COUNT, ("OPSCOPE_OUTPUT", "out")])
            .output()
            .unwrap();
        assert!(stock.status.success(), "{stock:?}");

        let (patched, script) =
            (Profiler::start(Level::Count).unwrap(), opscope_lua::Script::new(&path, &[size]).unwrap());
        assert_eq!(
            patched.run_workers(threads(1), |mut worker| script.run(&patched, &mut worker)).unwrap(),
            [0]
        );
        let (patched, stock) = (patched.finish().unwrap(), place.profile("out"));
        assert!(edges(&patched).len() > 3);
        // Lua calls no hook in a finalizer. These are the library's own; the last run as the state is closed.
        let is_finalizer =
            |edge: &str| edge.contains(":__gc") || (edge.starts_with("[host]") && edge.contains("+0x"));
        let [mut stock, mut patched] = [&stock, &patched].map(edges);
        stock.retain(|edge, _| !is_finalizer(edge));
        patched.retain(|edge, _| !is_finalizer(edge));
        assert_eq!(stock, patched, "{program}");
    }
}

#[test]
fn a_script_is_sampled_into_a_file_that_overwrites_nothing() {
    let place = Place::with(
        "\u{feff}#!/usr/bin/env lua5.4\r\nlocal function spin() repeat for _ = 1, 1e5 do end until os.clock() > 0.3 end\r\n\
         coroutine.wrap(spin)() print 'spun'",
    );
    std::fs::write(place.file("script.opscope"), "mine").unwrap();
    let output = place.preloaded(&[]);
    assert_eq!((text(&output.stdout), text(&output.stderr)), ("spun\n", "Wrote script-2.opscope\n"));
    assert_eq!(std::fs::read(place.file("script.opscope")).unwrap(), b"mine");

    let profile = place.profile("script-2.opscope");
    let stacks = wall_by_stack(&profile);
    // Start-up is a few milliseconds of these 300.
    assert!(
        stacks["main chunk;coroutine.wrap resumer;spin"] > stacks.values().sum::<u64>() / 2,
        "{stacks:?}"
    );
    assert_eq!(
        (profile.coverage(Level::Count), peak(&profile, "heap").accuracy),
        (Coverage::Absent, Accuracy::Sampled)
    );
}

#[test]
fn however_a_script_ends_its_status_is_kept_and_its_profile_is_whole() {
    let endings = [
        ("", 0),
        ("os.exit(3)", 3),
        ("os.exit(4, true)", 4),
        ("coroutine.wrap(os.exit)(5, true)", 5),
        ("error 'no'", 1),
    ];
    for (ending, status) in endings {
        let place = Place::with(&format!("local function last() {ending} end last()"));
        let output = place.preloaded(&[("OPSCOPE_LEVEL", "time"), ("OPSCOPE_HEAP", "exact")]);
        assert_eq!(output.status.code(), Some(status), "{output:?}");
        let profile = place.profile("script.opscope");
        let timed: u64 = profile.totals().timings.values().map(|timing| timing.count).sum();
        assert_eq!(
            (calls(&profile)["main chunk>last"], calls(&profile).values().sum()),
            (1, timed),
            "{ending}"
        );
        assert_eq!(peak(&profile, "heap").accuracy, Accuracy::Exact);
    }
}

#[test]
fn a_script_starts_and_stops_it_as_often_as_it_likes() {
    let place = Place::with(
        "local opscope = require 'opscope'
        local function mark() end
        assert(not opscope.stop() and opscope.level() == 'off')
        for round = 1, 3 do
          mark()
          coroutine.wrap(function() assert(opscope.start { level = 'count', output = 'round ' .. round, rate = 100 }) end)()
          assert(opscope.start() == false)
          for _ = 1, round do mark() end
          assert(opscope.stop() == 'round ' .. round)
        end
        assert(not debug.gethook())",
    );
    let output = place.lua(&["script.lua"], &[]).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    for round in 1..=3 {
        assert_eq!(calls(&place.profile(&format!("round {round}")))["main chunk>mark"], round);
    }
    assert!(!place.file("script.opscope").exists());
}

#[test]
fn a_bad_setting_is_refused_before_the_run_and_nothing_is_lost() {
    let place = Place::with("print 'ran'");
    for (variable, value, message) in [
        ("OPSCOPE_LEVEL", "fast", "OPSCOPE_LEVEL is \"fast\": unknown level"),
        ("OPSCOPE_HEAP", "yes", "use sampled or exact"),
        ("OPSCOPE_RATE", "0", "the sampling rate must be from 1"),
    ] {
        let output = place.preloaded(&[(variable, value)]);
        assert!(
            !output.status.success() && output.stdout.is_empty() && text(&output.stderr).contains(message),
            "{output:?}"
        );
    }
    assert_eq!(std::fs::read_dir(&place.0).unwrap().count(), 1);

    let output = place.lua(&["-e", "require('opscope').start { levle = 'count' }"], &[]).output().unwrap();
    assert!(text(&output.stderr).contains("unknown option 'levle'"), "{output:?}");
}

#[test]
fn child_processes_leave_the_profile_whole() {
    let place = Place::with(
        "for _ = 1, 20 do assert(os.execute 'true') assert(io.popen('echo hi'):read() == 'hi') end",
    );
    assert!(place.preloaded(&[COUNT]).status.success());
    assert_eq!(calls(&place.profile("script.opscope"))["main chunk>os.execute"], 20);
}

#[test]
fn a_go_application_runs_and_its_script_gets_its_cpu_time() {
    let directory = Place::with("");
    let (source, program) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/go/main.go"), directory.file("application"));
    assert!(Command::new("go").args(["build", "-o"]).arg(&program).arg(source).status().unwrap().success());
    for mode in ["unlocked", "locked"] {
        let output = with_module_path(&program).arg(mode).current_dir(&directory.0).output().unwrap();
        assert!(output.status.success(), "{mode}: {output:?}");
        let expected_ns: f64 = text(&output.stdout).trim().parse().unwrap();
        let stacks = cpu_by_stack(&directory.profile("go.opscope"));
        let script_ns: u64 =
            stacks.iter().filter(|(stack, _)| stack.starts_with("main chunk")).map(|(_, ns)| ns).sum();
        let error_points = 100.0 * (script_ns as f64 - expected_ns) / stacks.values().sum::<u64>() as f64;
        // About 600 samples give a standard error of 2 points. Only the thread that started the profiler is
        // sampled, so a script that moves between threads can get less.
        let is_in_range = error_points < 10.0 && (mode == "unlocked" || error_points > -10.0);
        assert!(script_ns > 0 && is_in_range, "{mode}: {expected_ns} ns read as {stacks:?}");
    }
}
