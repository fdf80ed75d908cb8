//! Sampling through the one-shot hook.

#![cfg(target_os = "linux")]

use std::time::Duration;

use opscope::Level;
use opscope::profile::Accuracy;
use opscope_lua_hook::{attach, start};

use crate::support::*;

fn burn(seconds: f64) {
    let last = cpu_seconds() + seconds;
    while cpu_seconds() < last {}
}

#[test]
fn a_loops_time_goes_to_its_line_and_not_to_the_next_callee() {
    let profile = record(
        Level::Sample,
        "local last = cpu() + 0.3
        repeat
          for _ = 1, 1e5 do end
        until cpu() > last",
    );
    assert!(share(&profile, "main chunk;cpu") < 15.0);
    let by_line = sum(profile.totals().positions.iter().map(|(site, weight)| {
        (profile.symbols()[site.frame.function].instruction(site.pc).unwrap().line.to_string(), weight.cpu_ns)
    }));
    assert!(by_line["3"] > by_line.values().sum::<u64>() * 8 / 10, "{by_line:?}");
}

#[test]
fn a_slow_c_function_gets_its_time() {
    let script = "local text, last = ('a'):rep(3000), cpu() + 0.3 repeat text:find '.-b' until cpu() > last";
    assert_hottest(&record(Level::Sample, script), "main chunk;string.find");
}

#[test]
fn nested_coroutines_are_seen_even_if_they_are_older_than_the_profiler() {
    let lua = lua();
    run(
        &lua,
        "local resume = coroutine.resume
        local function inner() burn(0.3) end
        local function outer() coroutine.yield() resume(coroutine.create(inner)) coroutine.yield() burn(0.3) end
        _G.inner, _G.outer, go = inner, outer, coroutine.wrap(outer) go()",
    );
    for rest in ["coroutine.resume;inner;burn", "burn"] {
        let profile = record_in(&lua, Level::Sample, || run(&lua, "go()"));
        assert_hottest(&profile, &format!("main chunk;coroutine.wrap resumer;outer;{rest}"));
    }
}

#[test]
fn a_coroutine_that_the_application_resumes_is_seen_and_its_own_time_is_the_hosts() {
    let lua = lua();
    run(&lua, "function job() burn(0.3) coroutine.yield() end");
    let job = lua.create_thread(lua.globals().get("job").unwrap()).unwrap();
    assert_hottest(&record_in(&lua, Level::Sample, || job.resume::<()>(()).unwrap()), "job;burn");
    assert_hottest(&record_in(&lua, Level::Sample, || burn(0.3)), "[host]");
}

/// Without a message handler there is no event at all, and only the next signal finds the calls gone.
#[test]
fn the_applications_time_after_it_has_caught_an_error_is_the_hosts() {
    let lua = lua();
    run(&lua, "function job() local nothing; nothing() end");
    let profile = record_in(&lua, Level::Count, || {
        #[allow(unsafe_code, reason = "mlua always has a message handler")]
        // SAFETY: the stack has room, and is left as it was.
        lua.exec_raw_lua(|raw| unsafe {
            mlua::ffi::lua_getglobal(raw.state(), c"job".as_ptr());
            assert_eq!(mlua::ffi::lua_pcall(raw.state(), 0, 0, 0), mlua::ffi::LUA_ERRRUN);
            mlua::ffi::lua_pop(raw.state(), 1);
        });
        burn(0.5);
    });
    assert_hottest(&profile, "[host]");
}

#[test]
fn every_stack_existed_while_coroutines_come_and_go_and_stacks_move() {
    let profile = record(
        Level::Sample,
        "local function down(n) if n > 0 then down(n - 1) else coroutine.yield() end end
        local function left() down(200) error 'over' end
        local function right() coroutine.yield(collectgarbage 'step') end
        local last = cpu() + 1
        repeat
          local a, b = coroutine.create(left), coroutine.wrap(right)
          coroutine.resume(a) b() coroutine.resume(a) b()
        until cpu() > last",
    );
    let is_real = |stack: &str| match stack.split(';').filter(|frame| *frame != "down").collect::<Vec<_>>()[..]
    {
        [_] | ["main chunk", _] => !stack.contains("down"),
        ["main chunk", "coroutine.resume", "left", ref rest @ ..] => {
            matches!(rest, [] | ["error" | "coroutine.yield"])
        }
        ["main chunk", "coroutine.wrap resumer", "right", ref rest @ ..] => {
            rest.len() < 2 && !stack.contains("down")
        }
        _ => false,
    };
    let stacks = wall_by_stack(&profile);
    assert_eq!(stacks.keys().find(|stack| !is_real(stack)), None);
    assert!(share(&profile, "main chunk;coroutine.resume;left") > 20.0, "{stacks:?}");
}

#[test]
fn a_deep_stack_keeps_its_root_and_leaf() {
    let profile = record(
        Level::Sample,
        "local function down(n) if n > 0 then down(n - 1) else burn(0.2) end end down(100000)",
    );
    let stacks = wall_by_stack(&profile);
    assert!(stacks.keys().any(|stack| stack.starts_with("main chunk;down")
        && stack.contains(";[cut];")
        && stack.ends_with(";down;burn")));
    let mark = peak(&profile, "stack");
    assert!((100_003..=100_004).contains(&mark.peak) && mark.accuracy == Accuracy::Sampled, "{mark:?}");
}

#[test]
fn a_blocked_call_is_not_interrupted_and_takes_no_cpu_time() {
    for (level, stack) in [(Level::Sample, "[waiting]"), (Level::Count, "main chunk;nap")] {
        let lua = lua();
        #[allow(unsafe_code, reason = "the standard library would retry")]
        // SAFETY: `poll` is given no descriptors.
        let nap = lua.create_function(|_, ()| Ok(unsafe { libc::poll(std::ptr::null_mut(), 0, 100) }));
        lua.globals().set("nap", nap.unwrap()).unwrap();
        let profile =
            record_in(&lua, level, || run(&lua, "for _ = 1, 4 do burn(0.03) assert(nap() == 0) end"));
        assert!(wall_by_stack(&profile)[stack] > 250_000_000, "{:?}", wall_by_stack(&profile));
        assert!(share(&profile, stack) < 15.0);
    }
}

#[test]
fn another_thread_can_change_the_level_at_any_time() {
    let profiler = start(Level::Sample).unwrap();
    std::thread::scope(|scope| {
        let guest = scope.spawn(|| {
            let lua = lua();
            let _attachment = attach(&lua, &profiler).unwrap();
            run(
                &lua,
                "local function mark() end
                local function fall() mark() error 'down' end
                local ticker = coroutine.wrap(function() while true do pcall(fall) coroutine.yield() end end)
                local last = cpu() + 1 repeat ticker() until cpu() > last",
            );
        });
        for level in [Level::Count, Level::Sample, Level::Time, Level::Off]
            .iter()
            .cycle()
            .take_while(|_| !guest.is_finished())
        {
            profiler.set_level(*level);
            profiler.snapshot();
            std::thread::sleep(Duration::from_millis(15));
        }
    });
    let profile = profiler.finish().unwrap();
    let mut marks = callers(&profile, "mark");
    // The call at which a probe comes back on may have no parent yet.
    marks.remove("[unknown]");
    assert!(marks.keys().eq(["fall"]), "{marks:?}");
    assert!(peak(&profile, "stack").peak <= 6, "{:?}", peak(&profile, "stack"));
}
