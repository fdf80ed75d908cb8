//! Following calls: counts, durations and the stack's watermark.

use opscope::profile::Event;
use opscope::{Level, Options};
use opscope_lua_hook::{Attach, attach, start};

use crate::support::*;

const FIB: &str = "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end fib(15)";
const MS: u64 = 1_000_000;

#[test]
fn every_call_is_counted_at_every_level_that_counts() {
    for level in [Level::Count, Level::Time, Level::Trace] {
        let expected = table([("[host]>main chunk", 1), ("main chunk>fib", 1), ("fib>fib", 1972)]);
        assert_eq!(calls(&record(level, FIB)), expected, "{level}");
    }
}

#[test]
fn recursion_is_timed_once() {
    let profile = record(Level::Time, FIB);
    let fib = timing(&profile, "fib");
    assert_eq!((fib.count, fib.total_ns), (1973, fib.max_ns));
}

#[test]
fn ten_million_tail_calls_keep_the_stack_flat() {
    let profile =
        record(Level::Count, "local function spin(n) if n > 0 then return spin(n - 1) end end spin(1e7)");
    assert_eq!(callers(&profile, "spin"), table([("main chunk", 1), ("spin", 10_000_000)]));
    assert_eq!(peak(&profile, "stack").peak, 2);
}

#[test]
fn the_stack_is_right_after_errors() {
    let profile = record(
        Level::Time,
        "local function mark() end
        local function fall(n) if n == 0 then error 'down' end fall(n - 1) end
        local function closing() local _ <close> = setmetatable({}, { __close = mark }) fall(3) end
        local function overflow() overflow() end
        for _ = 1, 10 do
          pcall(fall, 50) mark()
          xpcall(fall, mark, 5)
          pcall(closing)
          pcall(coroutine.wrap(fall), 20) mark()
          coroutine.resume(coroutine.create(fall), 20) mark()
          pcall(table.sort, { 1, 2, 3 }, function() fall(2) end) mark()
        end
        pcall(overflow) mark()",
    );
    assert_eq!(callers(&profile, "mark"), table([("main chunk", 41), ("error", 10), ("pcall", 10)]));
    assert_eq!(timing(&profile, "fall").count, callers(&profile, "fall").values().sum::<u64>());
}

#[test]
fn an_error_that_reaches_the_application_ends_its_calls_at_once() {
    for failure in
        ["error 'no'", "nothing()", "return nothing.field", "string.rep()", "error(debug.traceback())"]
    {
        let (lua, profiler) = (lua(), start(Level::Time).unwrap());
        let _attachment = attach(&lua, &profiler).unwrap();
        let fail = lua.load(format!("local function fail() {failure} end fail()")).into_function().unwrap();
        (0..3).for_each(|_| drop(fail.call::<()>(()).unwrap_err()));
        let profile = profiler.snapshot();
        assert_eq!(callers(&profile, "main chunk"), table([("[host]", 3)]));
        assert_eq!(["fail", "main chunk"].map(|name| timing(&profile, name).count), [3; 2], "{failure}");
    }
}

#[test]
fn a_call_of_the_function_that_is_also_the_message_handler_ends_nothing() {
    let profile = record(
        Level::Time,
        "local function work() local _ = debug.traceback 'a'; pcall(debug.traceback) sleep(0.05) end
        xpcall(work, debug.traceback)",
    );
    assert!(timing(&profile, "work").min_ns >= 50_000_000, "{:?}", timing(&profile, "work"));
}

#[test]
fn a_coroutine_sits_on_its_resumer_and_takes_no_time_while_suspended() {
    let profile = record(
        Level::Time,
        "local function mark() end
        local function inner() coroutine.yield() mark() end
        local function body() pcall(inner) end
        local outer = coroutine.wrap(function() local co = coroutine.create(body)
          coroutine.resume(co) coroutine.yield() coroutine.resume(co) mark() end)
        outer() sleep(0.3) outer()
        local closed = coroutine.create(function() local _ <close> = setmetatable({}, { __close = mark }) inner() end)
        coroutine.resume(closed) coroutine.close(closed) mark()",
    );
    assert_eq!(callers(&profile, "body"), table([("coroutine.resume", 1)]));
    let expected = [("inner", 1), ("script:4", 1), ("coroutine.close", 1), ("main chunk", 1)];
    assert_eq!(callers(&profile, "mark"), table(expected));
    let body = timing(&profile, "body");
    assert!(body.count == 1 && body.total_ns < 200 * MS, "{body:?}");
    assert!(timing(&profile, "sleep").total_ns >= 300 * MS);
}

#[test]
fn coroutines_that_the_application_resumes_are_followed() {
    let lua = lua();
    let profile = record_in(&lua, Level::Time, || {
        run(&lua, "function job(fails) coroutine.yield() assert(not fails) end");
        let jobs = [true, false, true]
            .map(|fails| (lua.create_thread(lua.globals().get("job").unwrap()).unwrap(), fails));
        for _ in 0..2 {
            jobs.iter().for_each(|(job, fails)| drop(job.resume::<()>(*fails)));
            std::thread::sleep(std::time::Duration::from_millis(150));
        }
    });
    assert_eq!(callers(&profile, "job"), table([("[host]", 3)]));
    assert_eq!(callers(&profile, "assert"), table([("job", 3)]));
    assert_eq!(timing(&profile, "job").count, 3);
    assert!(timing(&profile, "job").min_ns < 100 * MS);
}

#[test]
fn a_coroutine_that_is_older_than_the_profiler_is_followed() {
    let lua = lua();
    run(
        &lua,
        "local function mark() end old = coroutine.wrap(function() repeat mark() until coroutine.yield() end) old()",
    );
    let profile = record_in(&lua, Level::Count, || run(&lua, "for _ = 1, 5 do old() end"));
    assert_eq!(callers(&profile, "mark"), table([("script:1", 5)]));
}

#[test]
fn many_abandoned_coroutines_are_counted_and_not_confused() {
    let profile = record(
        Level::Count,
        "local function even() coroutine.yield() end
        local function odd() even() end
        local kept = {}
        for i = 1, 140000 do
          local co = coroutine.wrap(i % 2 == 0 and even or odd) co()
          if i % 2 == 1 then kept[#kept + 1] = co end
        end
        for _, co in ipairs(kept) do co() end
        even = function() end even()",
    );
    let expected = [("coroutine.wrap resumer", 70_000), ("odd", 70_000), ("main chunk", 1)];
    assert_eq!(callers(&profile, "even"), table(expected));
    assert_eq!(peak(&profile, "stack").peak, 5);
}

#[test]
fn switching_on_fifty_frames_deep_finds_the_parents() {
    let profile = record(
        Level::Off,
        "local opscope = require 'opscope'
        local function mark() end
        local function down(n) if n == 0 then opscope.level 'count' else down(n - 1) end mark() end
        coroutine.wrap(function() down(50) end)() mark()",
    );
    assert_eq!(callers(&profile, "mark"), table([("down", 51), ("main chunk", 1)]));
    assert_eq!(peak(&profile, "stack").peak, 55);
}

#[test]
fn the_flight_recorder_has_the_last_calls() {
    let profile = record(Options { history: 3, ..Options::default() }, "local function last() end last()");
    let records = profile.timeline().histories[0].records.iter();
    let called = records.filter_map(|record| match record.event {
        Event::Call { frame } => Some(name(&profile, frame)),
        _ => None,
    });
    assert!(called.eq(["main chunk", "last"]));
}

#[test]
fn states_on_one_thread_share_its_record_and_can_nest() {
    let ([outer, inner], profiler) = ([lua(), lua()], start(Level::Count).unwrap());
    let attachments = [&outer, &inner].map(|lua| attach(lua, &profiler).unwrap());
    let nested = outer.create_function(move |_, ()| inner.load(FIB).exec());
    outer.globals().set("nested", nested.unwrap()).unwrap();
    run(&outer, "nested() nested()");
    drop(attachments);
    let profile = profiler.finish().unwrap();
    assert_eq!(callers(&profile, "main chunk"), table([("[host]", 1), ("nested", 2)]));
    assert_eq!((callers(&profile, "fib")["fib"], profile.totals().threads.len()), (2 * 1972, 1));
}

#[test]
fn two_profilers_on_one_thread_see_only_their_own_states() {
    let [first, second] = [lua(), lua()];
    let of_first = record_in(&first, Level::Count, || {
        let of_second = record_in(&second, Level::Count, || {
            [&first, &second, &first].into_iter().for_each(|lua| run(lua, FIB))
        });
        assert_eq!(callers(&of_second, "fib")["main chunk"], 1);
    });
    assert_eq!(callers(&of_first, "fib")["main chunk"], 2);
}

#[test]
fn each_worker_knows_its_index_and_their_number() {
    let profiler = start(Level::Count).unwrap();
    let work = |worker: opscope::Worker| {
        let (lua, number) = (lua(), worker.index + 1);
        let _attachment = Attach::to(&profiler).worker(worker).mlua(&lua).unwrap();
        run(
            &lua,
            &format!(
                "local opscope = require 'opscope' assert(opscope.thread == {number} and opscope.threads == 3) {FIB}"
            ),
        );
    };
    profiler.run_workers(threads(3), work).unwrap();
    let profile = profiler.finish().unwrap();
    assert_eq!((callers(&profile, "fib")["fib"], profile.totals().threads.len()), (3 * 1972, 3));
}
