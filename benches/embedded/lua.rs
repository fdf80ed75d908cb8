//! What profiling costs an unmodified Lua, embedded with mlua: `cargo bench -p opscope-lua-hook [-- PROGRAM]`.

mod ratios;

use std::path::Path;

use mlua::Lua;
use opscope::Level;
use opscope_lua_hook::{Attach, Heap};
use ratios::{Setup, plain, profiled, seconds};

/// Programs of `benches/lua`: nothing but calls, coroutines and errors, and nothing but allocation.
const PROGRAMS: [(&str, u32); 3] = [("fib", 30), ("pipeline", 60), ("trees", 100)];

fn run(lua: &Lua, (program, size): (&str, u32)) -> f64 {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../../benches/lua/{program}.lua"));
    lua.load(format!("arg, print = {{ {size} }}, type")).exec().expect("the globals can be set");
    seconds(|| lua.load(path).exec().expect("the program runs"))
}

/// Work in shares of 75 and 25, whose turns are much shorter than the time between two samples.
const SPLIT: &str = "local function work(n) for _ = 1, n do end end
    local function most() work(30000) end
    local function rest() work(10000) end
    local last = os.time() + 12 repeat most() rest() until os.time() > last";

/// Prints the share that sampling finds for three quarters of the work, with both cores busy.
fn accuracy() {
    profiled(Level::Sample.into(), 2, |profiler, worker| {
        let (lua, reports) = (Lua::new(), worker.index == 0);
        let _attachment = Attach::to(profiler).worker(worker).mlua(&lua).expect("it attaches");
        lua.load(SPLIT).exec().expect("the program runs");
        let profile = profiler.snapshot();
        let [most, rest] = ["most", "rest"].map(|name| {
            let has_it = |stack| {
                profile.symbols().frames(stack).any(|frame| profile.symbols().signature(frame) == name)
            };
            let within = profile.totals().signatures.iter().filter(|(key, _)| has_it(key.stack));
            within.map(|(_, weight)| weight.wall_ns as f64).sum::<f64>()
        });
        let share = 100.0 * most / (most + rest);
        if reports {
            let verdict = if (share - 75.0).abs() <= 2.0 { "met" } else { "MISSED" };
            println!("a share of 75% is sampled as {share:.1}%; target within 2 points: {verdict}");
        }
        0.0
    });
}

fn main() {
    let only = std::env::args().skip(1).find(|argument| argument != "--bench");
    for program in PROGRAMS.into_iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == name)) {
        let at = |level: Level, heap| {
            move |threads| {
                profiled(level.into(), threads, |profiler, worker| {
                    let lua = Lua::new();
                    let _attachment =
                        Attach::to(profiler).heap(heap).worker(worker).mlua(&lua).expect("it attaches");
                    run(&lua, program)
                })
            }
        };
        let target = |times| (program.0 == "fib").then_some(times);
        let audited = |threads| {
            #[allow(unsafe_code, reason = "there is no pulse if its signal is the application's")]
            // SAFETY: this sets no handler.
            let _ = unsafe { libc::signal(libc::SIGURG, libc::SIG_IGN) };
            at(Level::Sample, Heap::Sampled)(threads)
        };
        let setups = [
            Setup { name: "sample", target: target(1.05), run: &at(Level::Sample, Heap::Sampled) },
            Setup { name: "sample, no pulse", target: target(1.05), run: &audited },
            Setup { name: "sample, exact heap", target: None, run: &at(Level::Sample, Heap::Exact) },
            Setup { name: "count", target: target(4.0), run: &at(Level::Count, Heap::Sampled) },
            Setup { name: "time", target: None, run: &at(Level::Time, Heap::Sampled) },
        ];
        let bare = |threads| plain(threads, || run(&Lua::new(), program));
        ratios::print(&format!("{}, times bare", program.0), &bare, &setups);
    }
    if only.is_none() {
        accuracy();
    }
}
