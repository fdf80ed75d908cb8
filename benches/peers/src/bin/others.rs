//! Every contender but Tracy: `others THREADS NAME`. It fails if the contender has lost calls.

use std::collections::HashMap;
use std::ffi::c_void;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use opscope::{Definition, Level, Options, Profiler};
use opscope_peers::{BATCH, CALLS, inner_calls, measure, threads};

unsafe extern "C" {
    fn batch_from_c(probe: *mut c_void, outer: u32, inner: u32, calls: u32);
}

/// How many calls the contender has handed over.
static RECORDED: AtomicU64 = AtomicU64::new(0);

fn recorded(calls: usize) {
    RECORDED.fetch_add(calls as u64, Relaxed);
}

fn opscope(level: Level, from_c: bool) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let profiler = Profiler::start(Options { output: Some(file.path().into()), ..level.into() }).unwrap();
    let [outer, inner] = ["outer", "inner"].map(|name| profiler.register(Definition::new(name)));
    let on_thread = || {
        let mut probe = profiler.probe();
        move || {
            if from_c {
                // SAFETY: the probe outlives the call, and is not used meanwhile.
                return unsafe { batch_from_c(opscope_c::lend(&mut probe).cast(), outer.0, inner.0, BATCH) };
            }
            probe.enter(outer);
            for _ in 1..BATCH {
                probe.enter(inner);
                black_box(());
                probe.exit();
            }
            probe.exit();
        }
    };
    measure(on_thread, || recorded(profiler.finish().unwrap().totals().calls.values().sum::<u64>() as usize));
}

/// Frames go to a sink that drops them, so nothing is packed or kept.
fn puffin(clock: fn() -> i64) {
    puffin::set_scopes_on(true);
    puffin::GlobalProfiler::lock().add_sink(Box::new(|frame| recorded(frame.meta().num_scopes)));
    let on_thread = || {
        puffin::ThreadProfiler::initialize(clock, puffin::internal_profile_reporter);
        || {
            {
                puffin::profile_scope!("outer");
                inner_calls(|| puffin::profile_scope_custom!("inner"));
            }
            puffin::GlobalProfiler::lock().new_frame();
        }
    };
    measure(on_thread, || ());
}

/// The raw cycle counter, not even scaled to nanoseconds.
fn fastest_clock() -> i64 {
    static CLOCK: LazyLock<quanta::Clock> = LazyLock::new(quanta::Clock::new);
    CLOCK.raw() as i64
}

fn fastrace() {
    struct Counting;
    impl Reporter for Counting {
        fn report(&mut self, spans: Vec<SpanRecord>) {
            recorded(spans.len());
        }
    }
    // At its default interval its queue overflows, and it drops whole traces.
    fastrace::set_reporter(Counting, Config::default().report_interval(Duration::from_millis(10)));
    let batch = || {
        let root = fastrace::Span::root("outer", SpanContext::random());
        let _parent = root.set_local_parent();
        inner_calls(|| fastrace::local::LocalSpan::enter_with_local_parent("inner"));
    };
    measure(|| batch, fastrace::flush);
}

fn measureme() {
    const EVENT_BYTES: usize = 24;
    let folder = tempfile::tempdir().unwrap();
    let profiler = measureme::Profiler::new(folder.path().join("run")).unwrap();
    let [kind, outer, inner] = ["call", "outer", "inner"].map(|name| profiler.alloc_string(name));
    let enter = |name| profiler.start_recording_interval_event(kind, measureme::EventId::from_label(name), 0);
    let batch = || {
        let _outer = enter(outer);
        inner_calls(|| enter(inner));
    };
    measure(|| batch, || ());
    drop(profiler);
    recorded(folder.path().join("run.mm_profdata").metadata().unwrap().len() as usize / EVENT_BYTES);
}

/// A word for each enter and exit, with no time. A thread for each ring counts the enters in chunks.
fn rtrb() {
    let consumers = Mutex::new(Vec::new());
    let on_thread = || {
        let (mut producer, mut consumer) = rtrb::RingBuffer::<u32>::new(1 << 20);
        consumers.lock().unwrap().push(std::thread::spawn(move || {
            while !(consumer.is_abandoned() && consumer.is_empty()) {
                let chunk = consumer.read_chunk(consumer.slots()).unwrap();
                recorded(chunk.into_iter().filter(|word| *word != 0).count());
                std::thread::sleep(Duration::from_micros(500));
            }
        }));
        let mut push = move |word| while producer.push(word).is_err() {};
        move || (0..BATCH).for_each(|_| _ = (push(1), black_box(()), push(0)))
    };
    measure(on_thread, || consumers.lock().unwrap().drain(..).for_each(|consumer| consumer.join().unwrap()));
}

/// One increment for each call, in a map that all threads share. Sixteen functions take turns.
fn map(increment: impl Fn(u32) + Sync) {
    measure(|| || (0..BATCH).for_each(|call| increment(black_box(call % 16))), || ());
}

fn main() {
    let name = std::env::args().nth(2).expect("a name");
    match name.as_str() {
        "opscope count, Rust" => opscope(Level::Count, false),
        "opscope count, C" => opscope(Level::Count, true),
        "opscope time, Rust" => opscope(Level::Time, false),
        "opscope time, C" => opscope(Level::Time, true),
        "puffin" => puffin(puffin::now_ns),
        "puffin, cycle counter" => {
            // The first reading calibrates the clock, which is not to be measured.
            fastest_clock();
            puffin(fastest_clock);
        }
        "fastrace" => fastrace(),
        "measureme" => measureme(),
        "rtrb" => rtrb(),
        "Mutex<HashMap>" => {
            let counts = Mutex::new(HashMap::<u32, usize>::new());
            map(|function| *counts.lock().unwrap().entry(function).or_default() += 1);
            recorded(counts.lock().unwrap().values().sum());
        }
        "DashMap" => {
            let counts = dashmap::DashMap::<u32, usize>::new();
            map(|function| *counts.entry(function).or_default() += 1);
            recorded(counts.into_iter().map(|(_, count)| count).sum());
        }
        name => panic!("{name} is no contender"),
    }
    // With no core to spare, fastrace's collector can still fall behind. What it drops costs it less.
    let (made, percent) = (u64::from(CALLS) * threads() as u64, if name == "fastrace" { 50 } else { 100 });
    assert!(100 * RECORDED.load(Relaxed) >= percent * made, "{name} has only {RECORDED:?} of {made} calls");
}
