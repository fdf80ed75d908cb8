//! What the profile of a program says.

use std::collections::BTreeMap;

use opscope::profile::Event;
use opscope::{Level, Options, Profile};

use crate::support::*;

/// The count of each site, by `line:column opcode`.
fn sites(profile: &Profile) -> BTreeMap<String, u64> {
    sum(profile.totals().sites.iter().map(|(site, count)| {
        let at = profile.symbols()[site.frame.function].instruction(site.pc).unwrap();
        (format!("{}:{} {}", at.line, at.column, &profile.symbols()[site.opcode]), *count)
    }))
}

#[test]
fn counts_are_exact_and_the_same_at_every_level_that_has_them() {
    let text = format!("{FIB}: main 15 fib . ; main");
    let figures = |profile: &Profile| {
        let changes =
            profile.totals().changes.iter().map(|(on, n)| (profile.symbols().signature(on.item), *n));
        (calls(profile), sites(profile), profile.edges(), sum(changes))
    };
    let expected = figures(&counted(&text));
    let tree = [("[host]>(top level)", 1), ("(top level)>main", 1), ("main>fib", 1), ("fib>fib", 1972)];
    assert_eq!(expected.0, table(tree));
    assert_eq!([expected.1["1:7 dup"], expected.1["1:18 exit"], expected.1["1:60 +"]], [1973, 987, 986]);
    for options in every_setup() {
        let counts = options.level >= Level::Count;
        let (output, profile) = profiled(options, |forth| forth.evaluate("t.fs", text.as_bytes()));
        assert_eq!(output, "610 ");
        if counts {
            assert_eq!(figures(&profile), expected);
        } else {
            assert!(calls(&profile).is_empty() && sites(&profile).is_empty());
        }
    }
}

/// The flight recorder has every bytecode in order, so it is a model of what the derived edges must be.
#[test]
fn edges_are_the_pairs_that_really_ran() {
    let text = ": f 9 0 do i 1 and if 0 0 ?do loop else 6 0 ?do 2 +loop then
                  3 begin 1- dup 0= until begin dup 2 < while 1+ repeat drop  i 6 = if leave then loop ; f";
    let options = Options { history: 10_000, ..Level::Count.into() };
    let (_, profile) = profiled(options, |forth| forth.evaluate("t.fs", text.as_bytes()));
    let in_f = |function: opscope::symbols::FunctionId| profile.symbols()[function].name == "f";
    let ran: Vec<_> = (profile.timeline().histories[0].records.iter())
        .filter_map(|record| match record.event {
            Event::Bytecode { frame, pc, .. } if in_f(frame.function) => Some(pc),
            _ => None,
        })
        .collect();
    let edges = profile.edges().into_iter().filter(|edge| edge.count > 0 && in_f(edge.function));
    let edges = sum(edges.map(|edge| (format!("{}>{}", edge.from, edge.to), edge.count)));
    assert!(ran.len() > 300);
    assert_eq!(edges, sum(ran.windows(2).map(|pair| (format!("{}>{}", pair[0], pair[1]), 1))));
}

#[test]
fn a_file_loaded_twice_adds_up_and_words_of_one_name_stay_apart() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("é.fs"), ": w dup ;\n: w w w ;\n").unwrap();
    std::fs::write(folder.path().join("main.fs"), "\n\ninclude é.fs 1 w include ./é.fs w w").unwrap();
    let (_, profile) = profiled(Level::Count, |forth| forth.include(&folder.path().join("main.fs")));
    assert_eq!(profile.symbols().functions().filter(|(_, function)| function.name == "w").count(), 2);
    assert_eq!([sites(&profile)["1:5 dup"], sites(&profile)["2:5 call"]], [6, 3]);
}

#[test]
fn counters_phases_and_the_heap_are_exact_at_level_sample() {
    let text = ": grab allot ; : spike 5000 grab -5000 allot ;
                create a 32 allot spike a 32 0 fill 1 a ! a c@ a +! a 2@ . . cr";
    let (_, profile) = profiled(Level::Sample, |forth| forth.evaluate("t.fs", text.as_bytes()));
    let (totals, symbols) = (profile.totals(), profile.symbols());
    let phases = sum(totals.phases.iter().map(|(on, n)| (symbols[on.item].into(), *n)));
    let expected = [
        ("allocations", 2),
        ("bytes allocated", 5032),
        ("memory reads", 3),
        ("bytes read", 25),
        ("memory writes", 3),
        ("bytes written", 48),
        ("look-ups", 29),
        ("look-up misses", 6),
        ("compilations", 2),
        ("bytes printed", 5),
    ];
    assert_eq!(counters(&profile), table(expected));
    assert_eq!([phases["dictionary look-up"], phases["dictionary add"], phases["execute"]], [29, 3, 1]);
    assert_eq!(peak_and_stack(&profile, "heap"), (5032, "(top level);spike;grab".into()));
    let largest = totals.allocations.iter().max_by_key(|(_, allocated)| allocated.bytes).unwrap();
    assert_eq!(path(&profile, largest.0.item), "(top level);spike;grab");
}

#[test]
fn the_stack_watermark_of_deep_recursion_is_exact() {
    for options in every_setup().filter(|options| options.level > Level::Off) {
        let text = b": down dup if 1- recurse then ; 100000 down 100000 down";
        assert_eq!(peak(&profiled(options, |forth| forth.evaluate("t.fs", text)).1, "stack").peak, 100_002);
    }
}

#[test]
fn an_error_saves_the_history_up_to_its_instruction_and_unwinds() {
    let (_, profile) = profiled(Options { history: 8, ..Level::Count.into() }, |forth| {
        forth.evaluate("t.fs", b": bad 0 / ; : f 9 0 do loop 1 bad ; f").unwrap_err();
        forth.evaluate("u.fs", b": g ; g")
    });
    let (history, log) = (&profile.timeline().histories[0], &profile.timeline().logs[0]);
    assert_eq!((&*history.reason, history.records.len()), ("t.fs:1:9: division by zero", 8));
    let Event::Bytecode { frame, pc: 1, .. } = history.records[7].event else { panic!("{history:?}") };
    assert_eq!(profile.symbols().signature(frame), "bad");
    assert_eq!((&*log.message, log.line), ("division by zero", 1));
    assert_eq!(calls(&profile)["[host]>(top level)"], 2);
}

#[test]
fn any_name_is_one_word() {
    let text = b": a;b1 ; : </script> ; : =\xff ; : \xf0\x9f\x98\x80 ; a;b1 </script> =\xff \xf0\x9f\x98\x80";
    let calls = calls(&profiled(Level::Count, |forth| forth.evaluate("t.fs", text)).1);
    assert_eq!(
        ["a;b1", "</script>", "=\u{fffd}", "😀"].map(|name| calls[&format!("(top level)>{name}")]),
        [1; 4]
    );
}

#[test]
#[ignore = "it compiles a million words"]
fn soak_a_million_words_fold_into_other() {
    let count = opscope::limits::FUNCTIONS as u64 + 50_000;
    let words = (0..count).map(|index| format!(": w{index} unit ; w{index}\n"));
    let profile = counted(&format!(": unit ;\n{}", String::from_iter(words)));
    assert!(
        profile.symbols().functions().count() <= opscope::limits::FUNCTIONS && profile.runs()[0].folded > 0
    );
    let units = calls(&profile).into_iter().filter(|(edge, _)| edge.ends_with(">unit"));
    assert_eq!(units.map(|(_, calls)| calls).sum::<u64>(), count);
}
