//! The `opscope` table for scripts.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use opscope::Level;
use opscope::profile::Coverage;
use opscope_report::Metric;

use crate::support::*;

#[test]
fn scripts_have_zones_counters_logs_marks_tasks_and_their_thread() {
    let folder = Folder::with(
        r#"local opscope = require "opscope"
        local function parse(a, b)
          assert(opscope.inside "parsing" and not opscope.inside "other")
          opscope.charge(10); coroutine.yield(); opscope.charge(5)
          return a + b
        end
        local job = opscope.task("job", coroutine.create(function() return opscope.zone("parsing", parse, 1, 2) end))
        coroutine.resume(job); opscope.charge(1)
        assert(select(2, coroutine.resume(job)) == 3)
        assert(not pcall(opscope.zone, "failing", error) and not opscope.inside "failing")
        assert(not pcall(opscope.count, "negative", -1) and not pcall(opscope.level, "loud"))
        opscope.count("rows", opscope.thread); opscope.count "rows"; opscope.mark("queue", opscope.threads)
        opscope.log("nearly done", 2); opscope.note("marker", 1, 2); opscope.save_history "asked"
        opscope.snapshot("early" .. opscope.thread .. ".opscope")"#,
    );
    folder.record("--level trace --history 99 --threads 2 main.lua");
    folder.assert_no_misuse_or_loss();
    let zoned = "main chunk;coroutine.resume;main.lua:7;parsing;parse;opscope.charge";
    assert_eq!(folder.stacks(Metric::Cost), table([(zoned, 30), ("main chunk;opscope.charge", 2)]));
    assert_eq!(
        (folder.column("counters", "name", "count")["rows"], folder.peak("queue"), folder.calls()["parsing"]),
        (5, 2, 2)
    );
    let (profile, history) = (folder.profile(), format!("{:?}", folder.view("history")));
    let log = &profile.timeline().logs[0];
    assert_eq!(
        (log.message.as_str(), profile.symbols()[log.source.unwrap()].path.as_str(), log.line),
        ("nearly done", "main.lua", 13)
    );
    assert!(["job", "marker", "asked"].iter().all(|word| history.contains(word)));
    assert!(!opscope::file::read(folder.path("early2.opscope")).unwrap().totals().costs.is_empty());
}

#[test]
fn switching_on_deep_in_coroutines_resubmits_the_whole_stack() {
    let folder = Folder::with(
        r#"local opscope = require "opscope"
        local function sleeper() coroutine.yield(); opscope.charge(4); coroutine.yield(); coroutine.yield(); opscope.charge(8) end
        local asleep = coroutine.wrap(function() sleeper() end)
        local function leaf()
          assert(opscope.level "count" == "off")
          for _ = 1, 1000 do end
          opscope.charge(1)
        end
        local function deep(n) if n > 0 then deep(n - 1) else coroutine.wrap(leaf)() end end
        asleep(); deep(2); opscope.charge(2); asleep()
        assert(not opscope.pause()); asleep(); opscope.charge(99); assert(opscope.resume()); asleep()"#,
    );
    folder.record("--level off main.lua");
    let expected = [
        ("main chunk;deep;deep;deep;coroutine.wrap resumer;leaf;opscope.charge", 1),
        ("main chunk;opscope.charge", 2),
        ("main chunk;coroutine.wrap resumer;main.lua:3;sleeper;opscope.charge", 12),
    ];
    assert_eq!(folder.stacks(Metric::Cost), table(expected));
    assert_eq!(folder.column("opcodes", "opcode", "count")["FORLOOP"], 1000);
    assert_eq!(folder.profile().coverage(Level::Count), Coverage::Partial);
    folder.assert_no_misuse_or_loss();
}

#[test]
fn a_pause_from_inside_the_collector_or_the_compiler_does_not_leave_that_phase_open() {
    let folder = Folder::with(
        r#"local opscope = require "opscope"
        load(function() opscope.pause() end); opscope.resume()
        setmetatable({}, { __gc = function() opscope.pause() end }); collectgarbage(); opscope.resume()
        os.execute "sleep 0.2""#,
    );
    folder.record("main.lua");
    assert!(folder.column("phases", "phase", "self_ns")["[none]"] > 150_000_000);
    folder.assert_no_misuse_or_loss();
}

#[test]
fn a_change_of_level_reaches_a_thread_in_a_loop_without_calls() {
    let folder = Folder::with(
        r#"local opscope = require "opscope"
        if opscope.thread == 1 then os.execute "sleep 0.1"; opscope.level "count"; os.execute "sleep 0.3"; opscope.save_history(); os.execute "kill $PPID; sleep 9" end
        if opscope.thread == 2 then for _ = 1, math.huge do end end
        if opscope.thread == 3 then for _ = 1, math.maxinteger do end end
        while true do end"#,
    );
    for level in ["off", "sample"] {
        let mut record =
            folder.opscope(&format!("record -q -o run.opscope --level {level} --threads 4 main.lua"));
        let status = record.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        assert_eq!(status.signal(), Some(libc::SIGTERM));
        let lines = folder.column("lines", "line", "count");
        assert!(
            ["3", "4", "5"].iter().all(|line| lines.get(*line).is_some_and(|count| *count > 1000)),
            "{lines:?}"
        );
    }
}

#[test]
fn a_program_is_unharmed_by_changes_of_level_at_any_moment() {
    let program = format!(
        r#"local opscope, levels = require "opscope", {{ "off", "sample", "count", "time", "trace" }}
        if opscope.thread == 1 then
          repeat opscope.level(levels[math.random(5)]); opscope.history(math.random(2) == 1) until io.open "done"
          return
        end
        local function features(...) {FEATURES} end
        for _ = 1, 300 do features() end
        io.open("done", "w"):close()"#
    );
    let folder = Folder::with(program);
    let printed = folder.record("--threads 2 --history 10 main.lua");
    assert_eq!(printed.matches("975321\tABC\n").count(), 300);
    assert!(folder.peak("stack") < 40);
    assert_eq!(misuses(&folder.profile()), 0);
}

#[test]
fn a_snapshot_refuses_the_live_output() {
    let directory = Folder::with("print(pcall(require 'opscope'.snapshot, 'run.opscope'))");
    assert!(directory.record("main.lua").contains("another profiler is writing it"));
    assert!(directory.profile().runs()[0].finished);
}
