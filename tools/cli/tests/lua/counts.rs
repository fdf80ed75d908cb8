//! Exact figures.

use std::collections::BTreeMap;

use crate::support::*;

fn programs() -> Vec<(String, &'static str)> {
    let small = [
        ("orbits", "20"),
        ("pipeline", "2"),
        ("queens", "6"),
        ("routes", "1"),
        ("shapes", "5"),
        ("sorting", "1"),
        ("trees", "5"),
    ];
    small.map(|(name, size)| (benchmark(name), size)).into_iter().chain([(FEATURES.into(), "")]).collect()
}

#[test]
fn calls_equal_the_known_answer_on_one_two_and_eight_threads() {
    let folder = Folder::with(benchmark("fib"));
    for threads in [1, 2, 8] {
        let printed = folder.record(&format!("--level count --threads {threads} main.lua 25"));
        assert_eq!(printed.matches("75025").count() as u64, threads);
        assert_eq!((folder.calls()["fib"], folder.peak("stack")), (242_785 * threads, 26));
        assert_eq!(folder.view("threads").len() as u64, threads);
    }
}

/// Counts the bytecodes of `main.lua` with a hook, in every coroutine.
const HOOKED: &str = r#"
    local count, sethook, create, resume = 0, debug.sethook, coroutine.create, coroutine.resume
    local function hook() if debug.getinfo(2, "S").source ~= "@hooked.lua" then count = count + 1 end end
    function coroutine.create(body) local co = create(body); sethook(co, hook, "", 1); return co end
    function coroutine.wrap(body)
      local co = coroutine.create(body)
      return function(...) return select(2, assert(resume(co, ...))) end
    end
    local main = loadfile "main.lua"
    sethook(hook, "", 1); main(...); sethook()
    io.stderr:write(count)
"#;

#[test]
fn bytecodes_equal_what_the_count_hook_of_stock_lua_sees() {
    for (program, size) in programs() {
        let folder = Folder::with(&program);
        folder.write("hooked.lua", HOOKED);
        let hooked =
            Outcome::of(&mut folder.command(opscope_lua_stock::PATH, &format!("hooked.lua {size}"))).stderr;
        folder.record(&format!("--level count main.lua {size}"));
        let mut opcodes = folder.column("opcodes", "opcode", "count");
        opcodes.remove("VARARGPREP");
        assert_eq!(opcodes.values().sum::<u64>().to_string(), hooked, "{program}");
        folder.assert_no_misuse_or_loss();
    }
}

#[test]
fn counts_from_the_rings_and_at_time_equal_those_of_count() {
    for (program, size) in programs() {
        let folder = Folder::with(&program);
        let [count, time, trace, history] = ["count", "time", "trace", "count --history 50"].map(|level| {
            folder.record(&format!("--threads 2 --level {level} main.lua {size}"));
            folder.assert_no_misuse_or_loss();
            let signatures = ["count", "changes"].map(|key| folder.column("signatures", "signature", key));
            (folder.calls(), folder.profile().site_counts().concat(), folder.view("pairs"), signatures)
        });
        assert!(count == trace && count == time && count == history, "{program}");
    }
}

#[test]
fn each_dispatch_but_a_functions_first_has_an_edge_that_leads_to_it() {
    for (program, size) in programs() {
        let folder = Folder::with(&program);
        folder.record(&format!("--level count main.lua {size}"));
        let profile = folder.profile();
        let mut unexplained = profile.site_counts();
        profile
            .edges()
            .iter()
            .for_each(|edge| unexplained[edge.function.index()][edge.to as usize] -= edge.count);
        for (id, function) in profile.symbols().functions().filter(|(_, function)| function.source.is_some())
        {
            let calls: u64 = profile
                .totals()
                .calls
                .iter()
                .filter(|(call, _)| call.callee.function == id)
                .map(|(_, count)| count)
                .sum();
            let counts = &unexplained[id.index()];
            // After a yield in a metamethod or iterator, Lua dispatches what it would have run as part of that.
            let resumed = |pc: usize| function.name == "generator" || counts[pc] == 0;
            assert!(counts[0] == calls && (1..counts.len()).all(resumed), "{}: {counts:?}", function.name);
        }
    }
}

#[test]
fn lines_pairs_and_branches_have_the_known_counts() {
    let folder =
        Folder::with("local n = 0\nfor i = 1, 100 do\n  if i % 4 == 0 then\n    n = n + 1\n  end\nend\n");
    folder.record("--level count main.lua");
    let lines = folder.column("lines", "line", "count");
    assert_eq!([lines["3"], lines["4"]], [200, 25]);
    let pairs: BTreeMap<_, _> = folder
        .view("pairs")
        .iter()
        .map(|row| {
            (format!("{} {}", row["first"], row["second"]).replace('"', ""), row["count"].as_u64().unwrap())
        })
        .collect();
    assert_eq!(
        ["MODK EQI", "EQI ADDI", "EQI FORLOOP", "ADDI FORLOOP", "FORLOOP MODK"].map(|pair| pairs[pair]),
        [100, 25, 75, 25, 99]
    );
}

#[test]
fn functions_have_the_names_that_their_authors_wrote() {
    let folder = Folder::with(
        r#"local Queue = { stats = { reset = function() end }, new = function() end }
        function Queue:push() end
        Queue.pop = function() end
        function Queue.stats.add() end
        function global() end
        local function helper() end
        local first, second = function() end, function() end
        local later; local function install() later = function() end; function Queue.late() end end
        install()
        local find = string.find
        for _, f in ipairs { Queue.stats.reset, Queue.new, Queue.push, Queue.pop, Queue.stats.add, Queue.late, global,
          helper, first, second, later, function() end, function() end } do f() end
        find("a", "a"); io.stdout:write(); for _ in ("a"):gmatch "." do end
        dofile "other.lua"; dofile "other.lua""#,
    );
    folder.write("other.lua", "local function helper() end helper()");
    folder.record("--level count main.lua");
    let expected = "Queue.late, Queue.new, Queue.pop, Queue.push, Queue.stats.add, Queue.stats.reset, dofile, file:__gc, file:write, first, \
        global, helper, install, ipairs, ipairs iterator, later, main chunk, main.lua:12, main.lua:12#2, package:__gc, second, string.find, \
        string.gmatch, string.gmatch iterator";
    assert_eq!(Vec::from_iter(folder.calls().into_keys()).join(", "), expected);
    let helpers = folder.view("functions").into_iter().filter(|row| row["name"] == "helper");
    let by_file: BTreeMap<_, _> = helpers
        .map(|row| (row["file"].as_str().unwrap().to_owned(), row["calls"].as_u64().unwrap()))
        .collect();
    assert_eq!(by_file, [("main.lua".into(), 1), ("other.lua".into(), 2)].into());
}

#[test]
fn freed_functions_are_not_confused_with_those_that_take_their_addresses() {
    let folder = Folder::with(
        r#"for n = 1, 2000 do
          load(("local function f%d() end f%d()"):format(n % 7, n % 7), "=generated")()
          collectgarbage()
        end"#,
    );
    folder.record("--level count main.lua");
    let calls = folder.calls();
    assert_eq!(Vec::from_iter((0..7).map(|n| calls[&format!("f{n}")])), [285, 286, 286, 286, 286, 286, 285]);
    folder.assert_no_misuse_or_loss();
}

#[test]
fn ten_million_tail_calls_keep_the_stack_flat() {
    let folder =
        Folder::with("local function loop(n) if n > 0 then return loop(n - 1) end end loop(10000000 - 1)");
    folder.record("--level count main.lua");
    assert_eq!((folder.calls()["loop"], folder.peak("stack")), (10_000_000, 2));
}

#[test]
fn any_name_is_one_function() {
    let folder = Folder::with(
        r#"local names = { ["a;b\t\n1"] = function() end, ["</script>\27😀"] = function() end, ["=\xff"] = function() end }
        for _, named in pairs(names) do named() end"#,
    );
    folder.record("--level count main.lua");
    let calls = folder.calls();
    assert_eq!(
        ["a;b\t\n1", "</script>\x1b😀", "=\u{fffd}"].map(|name| calls[&format!("names.{name}")]),
        [1; 3]
    );
}

#[test]
fn the_heap_watermark_agrees_with_collectgarbage() {
    let folder = Folder::with(
        r#"collectgarbage "stop"
        local mark, spike = require "opscope".mark, {}
        mark("seen", 0)
        for i = 1, 50000 do spike[i] = { i } end
        mark("seen", collectgarbage "count" * 1024)
        spike = nil; collectgarbage()
        mark("seen", collectgarbage "count" * 1024)
        os.exit()"#,
    );
    folder.record("main.lua");
    let [current, peak] = ["current", "peak"].map(|key| folder.column("watermarks", "name", key));
    assert_eq!((current["heap"], peak["heap"]), (current["seen"], peak["seen"]));
    assert!(peak["heap"] > 50 * current["heap"]);
}

#[test]
fn merging_a_file_with_itself_doubles_every_count_and_keeps_every_peak() {
    let folder = Folder::with(FEATURES);
    let read = || {
        let columns = [
            ("functions", "name", "calls"),
            ("lines", "line", "count"),
            ("pairs", "first", "count"),
            ("signatures", "signature", "changes"),
        ];
        (columns.map(|(view, by, key)| folder.column(view, by, key)), folder.view("watermarks"))
    };
    folder.record("--level count --threads 2 main.lua");
    let (mut counts, peaks) = read();
    folder.ok("merge -o run.opscope run.opscope run.opscope");
    counts.iter_mut().flat_map(|column| column.values_mut()).for_each(|count| *count *= 2);
    assert_eq!(read(), (counts, peaks));
}
