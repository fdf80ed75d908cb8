//! The table for scripts, on a host that has no frames of its own at level `sample`.

use opscope::{Level, Profile};

use crate::support::*;

fn counter(profile: &Profile, name: &str) -> u64 {
    let counters = profile.totals().counters.iter().filter(|(key, _)| &profile.symbols()[key.item] == name);
    counters.map(|(_, count)| count).sum()
}

#[test]
fn zones_and_task_names_are_in_the_samples_at_both_kinds_of_level() {
    for level in [Level::Sample, Level::Count] {
        let profile = record(
            level,
            "local opscope = require 'opscope'
            local function draw() assert(opscope.inside 'frame' and not opscope.inside 'other') burn(0.2) end
            opscope.zone('frame', function() assert(coroutine.resume(opscope.task('painter', coroutine.create(draw)))) end)
            assert(not opscope.inside 'frame')",
        );
        assert_hottest(&profile, "main chunk;frame;script:3;coroutine.resume;draw;burn");
        let burning =
            profile.totals().signatures.keys().filter(|key| path(&profile, key.stack).contains("burn"));
        assert!(
            burning
                .map(|key| key.task)
                .all(|task| task.is_some_and(|task| &profile.symbols()[task] == "painter"))
        );
    }
}

#[test]
fn the_table_follows_from_one_profiler_to_the_next_and_does_nothing_in_between() {
    let lua = lua();
    let first = record_in(&lua, Level::Sample, || {
        run(&lua, "opscope = require 'opscope' opscope.count('a', 1) opscope.count('b', 2)")
    });
    run(&lua, "opscope.count('a', 100) opscope.mark('m', 1) opscope.log 'x' opscope.reset() opscope.pause()");
    run(
        &lua,
        "assert(opscope.zone('z', math.abs, -1) == 1 and opscope.level() == 'off' and not opscope.inside 'z')",
    );
    let second =
        record_in(&lua, Level::Sample, || run(&lua, "opscope.count('b', 20) opscope.count('a', 10)"));
    assert_eq!(
        [&first, &second].map(|profile| ["a", "b"].map(|name| counter(profile, name))),
        [[1, 2], [10, 20]]
    );
}

#[test]
fn a_pause_takes_effect_at_once() {
    let profile = record(
        Level::Count,
        "local opscope = require 'opscope'
        local function mark() end
        local function paused() opscope.pause() mark() opscope.resume() mark() end
        mark() paused()",
    );
    assert_eq!(callers(&profile, "mark"), table([("main chunk", 1), ("paused", 1)]));
}

/// After time in the kernel, the handler submits a stack itself. It must not while the script is using the probe.
#[test]
#[ignore = "needs performance events"]
fn the_signal_handler_does_not_interrupt_a_log_event() {
    let lua = lua();
    let (mut zeros, mut buffer) = (std::fs::File::open("/dev/zero").unwrap(), vec![0; 4 << 20]);
    let run_in_kernel =
        lua.create_function_mut(move |_, ()| Ok(std::io::Read::read(&mut zeros, &mut buffer)?));
    lua.globals().set("run_in_kernel", run_in_kernel.unwrap()).unwrap();
    let script = "local log, message = require 'opscope'.log, ('x'):rep(4000)
        local deadline = cpu() + 8
        repeat
          run_in_kernel()
          for _ = 1, 60 do log(message) end
        until cpu() > deadline";
    let options = opscope::Options { rate_hz: 5000, ..Default::default() };
    let profile = record_in(&lua, options, || run(&lua, script));
    assert_accounts_balance(&profile);
    let logs = &profile.timeline().logs;
    assert!(logs.len() > 100 && logs.iter().all(|log| log.message == "x".repeat(4000)));
}
