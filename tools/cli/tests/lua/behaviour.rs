//! Programs behave as they do without the profiler, and bad input gets a clear error.

use std::fs;
use std::process::Command;

use crate::support::*;

const PROGRAMS: [&str; 13] = [
    FEATURES,
    "print(#arg, arg[0], arg[1], arg[2], arg[3], ...)",
    "io.write(io.read 'a':upper())",
    "print(require 'library', package.cpath, collectgarbage 'incremental', math.pow(2, 3), initial)",
    "local function f() error 'boom' end\nf()",
    "error(setmetatable({}, { __tostring = function() return 'custom' end }))",
    "error()",
    "io.write 'unflushed'; os.exit(3)",
    "local _ <close> = setmetatable({}, { __close = function() print 'closed' end }); os.exit(false, true)",
    "keep = setmetatable({}, { __gc = function() print 'finalized' end })",
    "\u{feff}#!/usr/bin/env lua\r\nprint 'é'\r\nerror 'line 3'\r\n",
    "local function f() return 1 + f() end print((pcall(f))); print(pcall(string.rep, 'x', 1 << 40))",
    "local seen = {}
     debug.sethook(function(event, line) seen[#seen + 1] = event .. (line or '') end, 'crl')
     local function f(n) if n > 0 then return f(n - 1) end end
     f(2); debug.sethook(); print(table.concat(seen, ' '))",
];

fn observe(folder: &Folder, mut command: Command) -> Outcome {
    command.env("LUA_PATH", "modules/?.lua;;").env("LUA_INIT", "initial = 'set'");
    Outcome::of(command.stdin(fs::File::open(folder.path("main.lua")).unwrap()))
}

fn assert_same_as(interpreter: &str, levels: &[&str], programs: &[&str]) {
    let arguments = "main.lua one --level -o";
    for program in programs {
        let folder = Folder::with(program);
        fs::create_dir(folder.path("modules")).unwrap();
        folder.write("modules/library.lua", "return 'found'");
        let expected = observe(&folder, folder.command(interpreter, arguments));
        for level in levels {
            let record = folder.opscope(&format!("record -q -o run.opscope --level {level} {arguments}"));
            assert_eq!(observe(&folder, record), expected, "at {level}: {program}");
            assert!(folder.profile().runs()[0].finished);
        }
    }
}

#[test]
fn output_errors_and_status_are_those_of_stock_lua_at_every_level() {
    assert_same_as(opscope_lua_stock::PATH, &["off", "sample", "count", "time", "trace"], &PROGRAMS);
}

#[test]
#[ignore = "needs Debian's lua5.4 and lua-lpeg; .ci/run runs it"]
fn they_are_those_of_debians_lua_too_and_its_c_modules_load() {
    let lpeg = "local lpeg = require 'lpeg'; print(lpeg.match(lpeg.C(lpeg.R 'az' ^ 1) / string.upper, 'abc1'), package.path)";
    assert_same_as("lua5.4", &["sample", "count"], &[&PROGRAMS[..], &[lpeg]].concat());
    let folder = Folder::with(lpeg);
    folder.record("--level count main.lua");
    assert_eq!(["lpeg.match", "lpeg-pattern:__pow", "luaopen_lpeg"].map(|name| folder.calls()[name]), [1; 3]);
}

#[test]
fn the_summary_goes_to_stderr_and_the_file_overwrites_nothing() {
    let folder = Folder::with(benchmark("routes"));
    for name in ["main.opscope", "main-2.opscope"] {
        let Outcome { stdout, stderr, .. } = folder.run("record --threads all --level count main.lua 1");
        assert!(
            !stdout.is_empty() && stdout.lines().all(|line| line.starts_with("cheapest routes")),
            "{stdout}"
        );
        for part in ["Queue.pop", "main.lua:", "GETFIELD", "stack", "heap", name] {
            assert!(stderr.contains(part), "{part}: {stderr}");
        }
        let profile = opscope::file::read(folder.path(name)).unwrap();
        let cores: std::collections::BTreeSet<_> =
            profile.totals().threads.values().map(|account| account.core).collect();
        assert!(cores.len() == profile.totals().threads.len() || cfg!(not(target_os = "linux")));
    }
}

#[test]
fn bad_input_gets_a_clear_error_and_nothing_is_lost() {
    let folder = Folder::with("print 'ran'");
    folder.write("broken.lua", "x = = 1");
    folder.write("notes.txt", "print 'ran'");
    for (arguments, cause) in [
        ("record missing.lua", "missing.lua: No such file"),
        ("record broken.lua", "broken.lua:1: unexpected symbol"),
        ("record .", "folder"),
        ("record notes.txt", "--host"),
        ("record --level loud main.lua", "sample"),
        ("record --threads 0 main.lua", "`all`"),
        ("record --rate 0 main.lua", "--rate"),
        ("record -e main main.lua", "Forth"),
        ("record -o main.lua main.lua", "not a profile"),
        ("record -o nowhere/run.opscope main.lua", "nowhere/run.opscope"),
        ("record --html ./main.lua main.lua", "the program"),
        ("record --html nowhere/page.html main.lua", "nowhere/page.html"),
        ("report main.lua", "not an opscope profile"),
    ] {
        let Outcome { status, stdout, stderr } = folder.run(arguments);
        assert!(
            status != 0 && stdout.is_empty() && stderr.contains(cause),
            "{arguments}: {status}, {stderr}"
        );
    }
    assert_eq!(
        (folder.root().read_dir().unwrap().count(), fs::read(folder.path("main.lua")).unwrap()),
        (3, b"print 'ran'".into())
    );
    assert_eq!(folder.record("--host lua --html page.html notes.txt"), "ran\n");
    assert!(fs::read_to_string(folder.path("page.html")).unwrap().contains("<html"));
}
