//! Sampled time is true, with all cores busy.

use opscope_report::Metric;

use crate::support::*;

/// Repeats `round` until the process has used so much CPU time.
fn for_seconds(seconds: u32, definitions: &str, round: &str) -> Folder {
    Folder::with(format!(
        "{definitions}\nlocal clock = os.clock\nwhile clock() < {seconds} do for _ = 1, 20 do\n{round}\nend end"
    ))
}

/// At 15,000 samples or more, one standard deviation of the share is at most 0.35 points.
#[test]
fn a_split_between_two_lines_is_within_two_points() {
    let folder =
        for_seconds(4, "local x = 0", "for i = 1, 9000 do x = x + i end\nfor i = 1, 3000 do x = x + i end");
    folder.record("--threads all --rate 5000 main.lua");
    let profile = folder.profile();
    let line = |site: &opscope::profile::Site| {
        profile.symbols()[site.frame.function].instruction(site.pc).unwrap().line
    };
    let cpu = |wanted| {
        profile
            .totals()
            .positions
            .iter()
            .filter(|(site, _)| line(site) == wanted)
            .map(|(_, weight)| weight.cpu_ns)
            .sum()
    };
    let [most, least]: [u64; 2] = [cpu(4), cpu(5)];
    let share = 100.0 * most as f64 / (most + least) as f64;
    assert!((share - 75.0).abs() < 2.0, "75% read as {share}");
}

#[test]
fn no_sampled_stack_is_impossible() {
    let definitions = "
        local function a3() end local function a2() a3() end local function a1() a2() end
        local function b3() error() end local function b2() return b3() end local function b1() b2() end
        local function c2() coroutine.yield() end local function c1() while true do c2() end end
        local resume = coroutine.wrap(c1)";
    let folder = for_seconds(2, definitions, "a1() pcall(b1) resume()");
    folder.record("--threads all --rate 10000 main.lua");
    let chains = [
        "a1;a2;a3;",
        "pcall;b1;b2;",
        "pcall;b1;b3;error;",
        "coroutine.wrap resumer;c1;c2;coroutine.yield;",
        "os.clock;",
        "coroutine.wrap;",
    ];
    let stacks = folder.stacks(Metric::Wall);
    // The standard files' finalizer runs as the state is closed.
    for stack in
        stacks.keys().filter(|stack| !["[host]", "main chunk", "file:__gc"].contains(&stack.as_str()))
    {
        assert!(
            chains.iter().any(|chain| format!("main chunk;{chain}").starts_with(&format!("{stack};"))),
            "{stack}"
        );
    }
    assert!(stacks.len() >= 11, "{stacks:?}");
}

#[test]
fn a_slow_c_call_is_wall_time_of_that_call_and_its_line() {
    let folder = Folder::with("local function wait()\n  os.execute 'sleep 0.5'\nend\nwait()");
    folder.record("main.lua");
    let [wall, cpu] =
        [Metric::Wall, Metric::Cpu].map(|metric| folder.stacks(metric)["main chunk;wait;os.execute"]);
    assert!(wall > 400_000_000 && cpu < 50_000_000, "{wall} {cpu}");
    assert!(folder.column("lines", "line", "self_ns")["2"] >= wall);
}

#[test]
fn a_timed_run_that_ends_before_its_first_sample_is_not_counted_twice() {
    let folder = Folder::with("for _ = 1, 100 do for _ = 1, 1000 do end collectgarbage() end");
    folder.record("--level time --rate 1 main.lua");
    for view in ["functions", "phases"] {
        let shares = folder.view(view).into_iter().map(|row| row["self_percent"].as_f64().unwrap());
        let whole: f64 = shares.sum();
        assert!(whole > 0.0 && whole <= 100.1, "{view}: {whole}");
    }
}

#[test]
fn the_collector_and_the_compiler_are_phases() {
    let folder = for_seconds(
        1,
        "local kept = {} for i = 1, 1e4 do kept[i] = {} end",
        "collectgarbage() load(('x = 1 '):rep(500))",
    );
    folder.record("main.lua");
    let phases = folder.column("phases", "phase", "samples");
    assert!(phases["gc"] > 0 && phases["compile"] > 0, "{phases:?}");
}
