//! Exact counts.

use std::collections::BTreeMap;

use opscope::profile::Coverage;
use opscope::{Definition, Instruction, Kind, Level, Next, Options, Profile, Profiler, Source, file};

use crate::support::*;

#[test]
fn counts_equal_the_known_answer_at_every_exact_level_on_any_number_of_threads() {
    for level in [Level::Count, Level::Time, Level::Trace] {
        for count in [1, 2, 8] {
            let folder = tempfile::tempdir().unwrap();
            let output = folder.path().join("run.opscope");
            let profiler = Profiler::start(Options { output: Some(output.clone()), ..level.into() }).unwrap();
            let function = register_fib(&profiler);
            profiler.run_workers(threads(count), |mut worker| fib(&mut worker.probe, function, 20)).unwrap();
            let profile = profiler.finish().unwrap();

            let (n, all, inner) = (count as u64, 21_891, 10_945);
            assert_eq!(calls(&profile), table([("[host]>fib", n), ("fib>fib", (all - 1) * n)]));
            let expected =
                [("LESS", all), ("BRANCH", all), ("CALL", 2 * inner), ("ADD", inner), ("RETURN", all)];
            assert_eq!(opcodes(&profile), table(expected.map(|(opcode, count)| (opcode, count * n))));
            assert_eq!(peak(&profile, "stack").peak, 20);
            assert_eq!(misuses(&profile), 0);
            assert_eq!(profile.totals().threads.len(), count);
            for account in profile.totals().threads.values() {
                assert_eq!((account.recorded, account.dropped), (account.merged, 0));
            }
            assert_eq!(file::read(&output).unwrap().totals(), profile.totals());
        }
    }
}

fn fib_profile(n: u64) -> Profile {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    fib(&mut probe, register_fib(&profiler), n);
    profiler.finish().unwrap()
}

fn edges(profile: &Profile) -> Vec<(u32, u32, u64)> {
    let edges =
        profile.edges().into_iter().filter(|edge| profile.symbols()[edge.function].kind == Kind::Guest);
    edges.map(|edge| (edge.from, edge.to, edge.count)).collect()
}

#[test]
fn edges_follow_from_sites_and_taken_branches() {
    let expected = [(0, 1, 177), (1, 5, 89), (1, 2, 88), (2, 3, 88), (3, 4, 88), (4, 5, 88)];
    assert_eq!(edges(&fib_profile(10)), expected);
}

#[test]
fn an_instruction_that_raises_an_error_has_no_edge_to_the_next() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let [f] = functions(&profiler, ["f"]);
    for last in [3, 1, 3] {
        probe.enter(f);
        (0..=last).for_each(|pc| probe.step(pc));
        probe.unwind(0);
    }
    assert_eq!(edges(&profiler.finish().unwrap()), [(0, 1, 3), (1, 2, 2), (2, 3, 2)]);
}

#[test]
fn a_switch_counts_each_of_its_targets_at_sparse_pcs() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let leave = |pc| Instruction::new(pc, "RET", 2).next(Next::Leave);
    let code = [Instruction::new(0, "SWITCH", 1).branch([20, 30]), leave(10), leave(20), leave(30)];
    let switch = profiler.register(Definition::new("switch").instructions(code));
    for target in [10, 20, 20, 30, 30, 30] {
        probe.enter(switch);
        probe.step(0);
        if target != 10 {
            probe.taken_to(0, target);
        }
        probe.step(target);
        probe.exit();
    }
    assert_eq!(edges(&profiler.finish().unwrap()), [(0, 20, 2), (0, 30, 3), (0, 10, 1)]);
}

#[test]
fn signatures_have_receivers_and_count_their_changes() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let [main] = functions(&profiler, ["main"]);
    let area = profiler.register(Definition::new("area").class("Shape").opcodes(["SEND"]));
    let block = profiler.register(Definition::new("area").class("Shape").kind(Kind::Block));
    let [circle, shape] = ["Circle", "Shape"].map(|class| profiler.name(class));
    probe.enter(main);
    for (pc, class) in [(1, circle), (1, circle), (1, shape), (2, circle)] {
        probe.step(pc);
        probe.enter(area.on(class));
        probe.enter(area.on(class));
        probe.exit();
        probe.enter(block.on(class));
        probe.exit();
        probe.exit();
    }
    let profile = profiler.finish().unwrap();

    // A return into the caller is a change, and direct recursion is not.
    let changes = sum(profile.totals().changes.iter().map(|(on, count)| (name(&profile, on.item), *count)));
    let expected = [
        ("main", 5),
        ("Circle(Shape)>>area", 6),
        ("Shape>>area", 2),
        ("Circle(Shape)>>area[]", 3),
        ("Shape>>area[]", 1),
    ];
    assert_eq!(changes, table(expected));
    let from_main = profile.totals().calls.iter().filter(|(call, _)| name(&profile, call.caller) == "main");
    let by_site = sum(
        from_main.map(|(call, count)| (format!("{:?} {}", call.pc, name(&profile, call.callee)), *count))
    );
    let expected =
        [("Some(1) Circle(Shape)>>area", 2), ("Some(1) Shape>>area", 1), ("Some(2) Circle(Shape)>>area", 1)];
    assert_eq!(by_site, table(expected));
}

#[test]
fn many_call_edges_from_one_caller_stay_exact() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let callees: Vec<_> = (0..5000).map(|n| profiler.register(Definition::new(&format!("f{n}")))).collect();
    for callee in callees.iter().cycle().take(15_000) {
        probe.enter(*callee);
        probe.exit();
    }
    let calls = calls(&profiler.finish().unwrap());
    assert!(calls.len() == 5000 && calls.values().all(|count| *count == 3));
}

#[test]
fn counts_before_a_revision_stay_with_the_old_opcode() {
    let (profiler, mut probe) = opscope::start(Level::Count).unwrap();
    let add = profiler.register(Definition::new("add").opcodes(["ADD"]));
    probe.enter(add);
    (0..3).for_each(|_| probe.step(0));
    profiler.revise(add, 0, "ADD_INT");
    (0..7).for_each(|_| probe.step(0));
    assert_eq!(opcodes(&profiler.finish().unwrap()), table([("ADD", 3), ("ADD_INT", 7)]));
}

#[test]
fn one_name_at_two_places_is_two_functions_and_one_definition_twice_is_one() {
    let profiler = Profiler::start(Level::Count).unwrap();
    let source = Source::new("a.toy");
    let at = |line| profiler.register(Definition::new("f").at(&source, line));
    assert_eq!(at(1), at(1));
    assert_ne!(at(1), at(2));
}

#[test]
fn merging_a_profile_with_itself_doubles_every_count_and_keeps_every_peak() {
    let once = fib_profile(12);
    let twice = once.clone().merge(&once);
    let doubled =
        |counts: BTreeMap<String, u64>| sum(counts.into_iter().map(|(label, count)| (label, 2 * count)));
    assert_eq!(calls(&twice), doubled(calls(&once)));
    assert_eq!(opcodes(&twice), doubled(opcodes(&once)));
    assert_eq!(wall_by_stack(&twice), doubled(wall_by_stack(&once)));
    assert_eq!(twice.totals().watermarks, once.totals().watermarks);
    assert_eq!(twice.runs().len(), 2);
}

#[test]
fn runs_that_registered_in_opposite_orders_merge_by_name() {
    let run = |names: [&str; 2], level: Level| {
        let (profiler, mut probe) = opscope::start(level).unwrap();
        let [outer, inner] = functions(&profiler, names);
        probe.enter(outer);
        probe.enter(inner);
        profiler.finish().unwrap()
    };
    let merged = run(["a", "b"], Level::Count).merge(&run(["b", "a"], Level::Count));
    assert_eq!(calls(&merged), table([("[host]>a", 1), ("a>b", 1), ("[host]>b", 1), ("b>a", 1)]));
    assert_eq!(merged.coverage(Level::Count), Coverage::Whole);
    assert_eq!(merged.merge(&run(["a", "b"], Level::Sample)).coverage(Level::Count), Coverage::Partial);
}

#[test]
fn counters_and_costs_are_exact_past_32_bits() {
    let (profiler, mut probe) = opscope::start(Level::Sample).unwrap();
    let ([main, leaf], lookups) = (functions(&profiler, ["main", "leaf"]), profiler.counter("look-ups"));
    probe.enter(main);
    for _ in 0..1000 {
        probe.charge(1);
        probe.enter(leaf);
        probe.charge(1 << 32);
        probe.count(lookups, 1 << 31);
        probe.read(8);
        probe.wrote(2);
        probe.tail_call(main);
        probe.charge(3);
        probe.exit();
    }
    let profile = profiler.finish().unwrap();
    let costs = sum(profile.totals().costs.iter().map(|(on, units)| (path(&profile, on.item), *units)));
    assert_eq!(costs, table([("main", 1000), ("main;leaf", 1000 << 32), ("main;main", 3000)]));
    let expected = [
        ("look-ups", 1000 << 31),
        ("memory reads", 1000),
        ("bytes read", 8000),
        ("memory writes", 1000),
        ("bytes written", 2000),
    ];
    assert_eq!(counters(&profile), table(expected));
}

#[test]
fn code_and_not_the_spelling_of_a_path_identifies_a_function() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("m.toy"), "text").unwrap();
    let [plain, dotted] = ["m.toy", "./m.toy"]
        .map(|name| opscope::Source::with_text(directory.path().join(name).to_str().unwrap(), b"text"));
    let profiler = opscope::Profiler::start(Level::Count).unwrap();
    let register = |source, code: &[u8]| profiler.register(Definition::new("f").at(source, 1).code(code));
    assert_eq!(register(&plain, b"1"), register(&dotted, b"1"));
    assert_ne!(register(&plain, b"1"), register(&plain, b"2"));
}
