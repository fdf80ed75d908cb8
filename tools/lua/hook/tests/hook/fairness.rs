//! Samples keep step with no work, with the pulse and without it.

#![cfg(target_os = "linux")]

use std::cell::{Cell, RefCell};
use std::io::Read;
use std::rc::Rc;
use std::time::{Duration, Instant};

use opscope::Level;

use crate::support::*;

/// The kernel's usual tick, in microseconds.
const TICK: u64 = 4000;
const ALTERNATE: &str = "local last = cpu() + 2 repeat first() second() until cpu() > last";

thread_local!(static IS_AUDITED: Cell<bool> = const { Cell::new(false) });

/// Profiles a script in which `first()` and `second()` keep a stopwatch each, and compares the two with it.
/// About 500 samples make a standard error of 2.2 points at most. Samples in step are 25 points off or more.
fn assert_true_shares(work: [fn(Instant); 2], start: Instant, play: impl Fn(&mlua::Lua)) {
    let (lua, spent) = (lua(), [(); 2].map(|()| Rc::new(Cell::new(0.0))));
    for ((name, work), spent) in ["first", "second"].into_iter().zip(work).zip(spent.clone()) {
        let timed = lua.create_function(move |_, ()| {
            let before = cpu_seconds();
            work(start);
            spent.update(|spent| spent + cpu_seconds() - before);
            Ok(())
        });
        lua.globals().set(name, timed.unwrap()).unwrap();
    }
    let profiler = opscope_lua_hook::start(Level::Sample).unwrap();
    let attachment = opscope_lua_hook::attach(&lua, &profiler).unwrap();
    if IS_AUDITED.get() {
        // On a busy machine the audit can take seconds, whose samples may be in step.
        (0..8).take_while(|_| !has_hook(&lua)).for_each(|_| play(&lua));
        profiler.reset();
        spent.iter().for_each(|spent| spent.set(0.0));
    }
    play(&lua);
    drop(attachment);
    let profile = profiler.finish().unwrap();
    let [first, second] = ["main chunk;first", "main chunk;second"].map(|root| share(&profile, root));
    let (sampled, truth) =
        (100.0 * first / (first + second), 100.0 / (1.0 + spent[1].get() / spent[0].get()));
    println!("{truth:.1}% read as {sampled:.1}%");
    assert!((sampled - truth).abs() < 10.0);
}

#[allow(unsafe_code, reason = "mlua does not tell")]
fn has_hook(lua: &mlua::Lua) -> bool {
    // SAFETY: this only reads.
    lua.exec_raw_lua(|raw| unsafe { mlua::ffi::lua_gethookmask(raw.state()) } != 0)
}

fn phase(start: Instant, period: u64) -> u64 {
    start.elapsed().as_micros() as u64 % period
}

fn spin(microseconds: u64) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(microseconds) {}
}

/// Work that never blocks, and is split by the clock.
fn watching_the_clock<const PERIOD: u64>() -> [fn(Instant); 2] {
    [
        |start| while phase(start, PERIOD) < PERIOD * 3 / 4 {},
        |start| while phase(start, PERIOD) >= PERIOD * 3 / 4 {},
    ]
}

/// The kernel's tick finds each frame at the same point. In one of the two runs, that is its sleep.
fn assert_true_shares_of_frames() {
    fn begin_frame(start: Instant) {
        std::thread::sleep(Duration::from_micros(TICK - phase(start, TICK)));
        spin(1200);
    }
    let start = Instant::now();
    for start in [start, start - Duration::from_micros(TICK / 2)] {
        assert_true_shares([begin_frame, |_| spin(400)], start, |lua| run(lua, ALTERNATE));
    }
}

fn work_in_the_kernel(_: Instant) {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = vec![0; 1 << 16].into());
    BUFFER.with_borrow_mut(|buffer| std::fs::File::open("/dev/urandom").unwrap().read_exact(buffer)).unwrap();
}

#[test]
#[ignore = "needs a system that allows performance events; .ci/run runs it"]
fn the_pulse_leaves_time_in_the_kernel_to_the_function_that_asked_for_it() {
    for turn in [
        "first() second() second()",
        "first() first() first() second()",
        "for _ = 1, 60 do first() end for _ = 1, 90 do second() end",
    ] {
        let script = format!("local last = cpu() + 2 repeat {turn} until cpu() > last");
        assert_true_shares([work_in_the_kernel, |_| spin(150)], Instant::now(), |lua| run(lua, &script));
    }
}

#[test]
#[ignore = "needs a system that allows performance events; .ci/run runs it"]
fn the_pulse_samples_frames_that_wait_for_the_clock_evenly() {
    assert_true_shares_of_frames();
}

#[test]
#[ignore = "needs a system that allows performance events; .ci/run runs it"]
fn the_pulse_keeps_no_step_with_work_of_its_own_period() {
    // Samples of such work are worth about a quarter of others.
    const SCRIPT: &str = "local last = cpu() + 8 repeat first() second() until cpu() > last";
    assert_true_shares(watching_the_clock::<3600>(), Instant::now(), |lua| run(lua, SCRIPT));
}

/// Runs `test` under a system call filter, as in a container, where there is no pulse. The filter allows all.
#[allow(unsafe_code, reason = "the standard library has no filters")]
fn without_pulse(test: fn()) {
    let filtered = move || {
        let mut allow =
            libc::sock_filter { code: libc::BPF_RET as u16, jt: 0, jf: 0, k: libc::SECCOMP_RET_ALLOW };
        let program = libc::sock_fprog { len: 1, filter: &raw mut allow };
        // SAFETY: the program is whole, and both settings end with this thread.
        unsafe {
            assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize), 0);
            assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &program), 0);
        }
        IS_AUDITED.set(true);
        test();
    };
    std::thread::spawn(filtered).join().unwrap();
}

#[test]
fn without_a_pulse_frames_that_wait_for_the_clock_get_their_shares() {
    without_pulse(assert_true_shares_of_frames);
}

#[test]
fn without_a_pulse_work_that_watches_the_clock_gets_its_shares() {
    without_pulse(|| {
        assert_true_shares(watching_the_clock::<TICK>(), Instant::now(), |lua| run(lua, ALTERNATE))
    });
    without_pulse(|| {
        assert_true_shares(watching_the_clock::<TICK>(), Instant::now(), |lua| {
            let job = lua.load(ALTERNATE).set_name("=script").into_function().unwrap();
            lua.create_thread(job).unwrap().resume(()).unwrap()
        });
    });
}

/// Only samples have lines, so these show that no hook has taken over.
#[test]
fn without_a_pulse_work_that_runs_freely_is_still_sampled() {
    without_pulse(|| {
        let profile = record(
            Level::Sample,
            "local function tiny() end
            local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
            local ticker = coroutine.wrap(function() while true do tiny() coroutine.yield() end end)
            local last = cpu() + 2
            repeat fib(12) for _ = 1, 200 do tiny() ticker() end until cpu() > last",
        );
        let totals = profile.totals();
        let with_lines: u64 = totals.positions.values().map(|weight| weight.cpu_ns).sum();
        let all: u64 = totals.signatures.values().map(|weight| weight.cpu_ns).sum();
        assert!(with_lines > all / 10 * 9, "{with_lines} ns of {all}");
    });
}
