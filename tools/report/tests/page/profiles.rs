//! The profiles that the tests here and in the browser look at.

use std::path::Path;

use opscope::profile::{Activity, Allocated, On, Span};
use opscope::{Definition, Instruction, Level, Options, Priority, Profile, Task};

use crate::guest::{PROGRAM, count_down, load, record, saved};
use crate::sketch::{MS, Sketch};

/// The browser's tests have the same list.
const HOSTILE: [&str; 12] = [
    "a;b",
    "tab\there",
    "line\nbreak",
    "trailing 123",
    "</script><script>window.owned=1</script>",
    "<img src=x onerror=\"window.owned=1\">",
    "<lambda>",
    "\u{1b}[31mred",
    "=1+1",
    "bad\u{fffd}bytes",
    "🔥 \u{202e}flip",
    "__proto__",
];

/// Two workers for a second each, on the CPU for half of it.
pub fn workers() -> Profile {
    let mut sketch = Sketch::labelled("process", "workers.toy")
        .spend("worker 0", "main/parse", 600)
        .spend("worker 0", "main/render/paint", 300)
        .spend_in([Some("gc"), None], "worker 0", "main/render", 100)
        .spend("worker 1", "main/solve/paint", 200)
        .spend("worker 1", "main/solve", 800);
    sketch.run.cost_unit = "gas".into();
    let (thread, item) = (sketch.thread("worker 0"), sketch.path("main/render"));
    sketch.totals.allocations.insert(On { thread, item }, Allocated { samples: 1, count: 1, bytes: 4096 });
    sketch.totals.costs.insert(On { thread, item }, 77);
    let account = sketch.totals.threads.get_mut(&thread).unwrap();
    (account.core, account.recorded, account.merged, account.dropped) = (Some(3), 50, 45, 5);

    sketch.curve(Some(thread), "heap", [(0, 1024), (500, 8192), (950, 2048)]);
    let (gc, parse) = (sketch.symbols.add_name("gc"), sketch.frame("parse"));
    let span = |activity, depth, ms: [u64; 2]| Span {
        thread,
        activity,
        depth,
        start_ns: ms[0] * MS,
        duration_ns: ms[1] * MS,
    };
    sketch.timeline.spans =
        vec![span(Activity::Function(parse), 1, [0, 600]), span(Activity::Phase(gc), 0, [900, 100])];
    sketch.finish()
}

/// [`PROGRAM`], counting down from 10 with a flight recorder, and then an error.
pub fn program(folder: &Path) -> Profile {
    record(Options { history: 16, ..Level::Count.into() }, |profiler, probe| {
        count_down(probe, load(profiler, &saved(&folder.join("count.toy"), PROGRAM)), 10);
        probe.note(profiler.name("checksum"), [u64::MAX, 7]);
        probe.log(Priority::Error, "out of cheese", "", 0);
        probe.flush();
    })
}

/// A file of 30,000 lines, of which one near the end ran.
pub fn long_file(folder: &Path) -> Profile {
    let text: String = (1..=30_000).map(|line| format!("statement {line}\n")).collect();
    record(Level::Count, |profiler, probe| {
        let source = saved(&folder.join("long.toy"), &text);
        let code = [Instruction::new(0, "WORK", 29_990)];
        probe.enter(profiler.register(Definition::new("far").at(&source, 29_989).instructions(code)));
        probe.step(0);
        probe.exit();
    })
}

/// Each of the [`HOSTILE`] names as everything that can have a name, and as a line of source.
pub fn hostile(folder: &Path) -> Profile {
    let source = saved(&folder.join("<b>bold.toy"), &HOSTILE.map(|name| name.replace('\n', " ")).join("\n"));
    let labels = [("process", HOSTILE[4]), ("host", HOSTILE[5]), (HOSTILE[6], HOSTILE[7])];
    let labels = labels.map(|(key, value)| (key.into(), value.into())).into();
    let options = Options { history: 200, labels, cost_unit: HOSTILE[5].into(), ..Level::Count.into() };
    let recorded = record(options, |profiler, probe| {
        for (name, line) in HOSTILE.into_iter().zip(1..) {
            let code = [0, 1].map(|pc| Instruction::new(pc, name, line));
            let function = profiler.register(Definition::new(name).at(&source, line).instructions(code));
            let mut task = Task::named(profiler.name(name));
            probe.resume(&mut task);
            probe.enter(function.on(profiler.name(name)));
            (0..2).for_each(|pc| probe.step(pc));
            let outer = probe.enter_phase(profiler.phase(name));
            probe.count(profiler.counter(name), 1);
            probe.set(profiler.watermark(name), 1);
            probe.log(Priority::Warning, name, name, 1);
            probe.charge(1);
            probe.leave_phase(outer);
            probe.exit();
            probe.end(&mut task);
        }
    });

    // Real samples fall where they will, so each function gets a known one instead.
    let (mut runs, symbols, totals, timeline) = recorded.into_parts();
    let mut sketch = Sketch { run: runs.remove(0), symbols, totals, timeline };
    sketch.totals.signatures.clear();
    sketch.timeline.samples.clear();
    for name in HOSTILE {
        let (function, _) = sketch.symbols.functions().find(|(_, function)| function.name == name).unwrap();
        let (thread, stack) = (sketch.thread(name), sketch.symbols.add_stack(None, function.into()));
        sketch.sample(thread, stack, 10 * MS);
    }
    sketch.finish()
}

/// One sample under 100,000 frames.
pub fn deep() -> Profile {
    let mut sketch = Sketch::sampled();
    let names = ["main"].into_iter().chain(std::iter::repeat_n("descend", 99_998)).chain(["bottom"]);
    let (thread, stack) = (sketch.thread("main"), sketch.stack(names));
    sketch.sample(thread, stack, 5 * MS);
    sketch.finish()
}

/// 300 threads, each with a function of its own. The nth takes n milliseconds.
pub fn crowd() -> Profile {
    let spend = |sketch: Sketch, n| sketch.spend(&format!("worker {n}"), &format!("main/job{n}"), n);
    (1..=300).fold(Sketch::sampled(), spend).finish()
}
