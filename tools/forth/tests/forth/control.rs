//! Changes of level while a program runs.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use opscope::{Level, Options, Profile, Profiler};
use opscope_forth::Forth;

use crate::support::*;

/// An output that switches counting on when the guest prints.
struct Switch<'p>(&'p Profiler);

impl Write for Switch<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.set_level(Level::Count);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn switched_on_fifty_frames_deep_it_knows_every_caller() {
    let (profiler, mut probe) = opscope::start(Level::Off).unwrap();
    let text = b": leaf ; : down dup if 1- recurse else cr 64 allot then leaf ; : main 49 down leaf ; main";
    Forth::new(&mut Switch(&profiler)).profiled(&profiler, &mut probe).evaluate("t.fs", text).unwrap();
    let profile = profiler.finish().unwrap();
    assert_eq!(calls(&profile), table([("down>leaf", 50), ("main>leaf", 1)]));
    assert_eq!(peak_and_stack(&profile, "heap"), (64, format!("(top level);main{}", ";down".repeat(50))));
    assert_eq!(misuses(&profile), 0);
}

/// Runs a program while another thread goes through the levels, and returns its output and profile.
fn run_while_switching(text: &str) -> (String, Profile) {
    let (profiler, mut probe) = opscope::start(Options { history: 16, ..Level::Off.into() }).unwrap();
    let (done, mut output) = (AtomicBool::new(false), Vec::new());
    profiler.set_history(false);
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(1);
            while !done.load(Relaxed) {
                profiler.set_level(Level::ALL[random.usize(..Level::ALL.len())]);
                profiler.set_history(random.u8(..4) == 0);
                std::thread::sleep(Duration::from_micros(200));
            }
        });
        let ran = Forth::new(&mut output).profiled(&profiler, &mut probe).evaluate("t.fs", text.as_bytes());
        done.store(true, Relaxed);
        ran
    });
    (transcript(&output, ran), profiler.finish().unwrap())
}

#[test]
fn changes_of_level_leave_the_result_and_the_stacks_right() {
    let (output, profile) = run_while_switching(&format!("{FIB}: main 29 fib . ; main"));
    assert_eq!((&*output, misuses(&profile)), ("514229 ", 0));
    let possible = ["[host]>(top level)", "(top level)>main", "main>fib", "fib>fib"];
    for call in calls(&profile).keys().filter(|call| !call.starts_with("[unknown]")) {
        assert!(possible.contains(&&**call), "{call}");
    }
    assert!(peak(&profile, "stack").peak <= 31);
}

#[test]
fn a_change_of_level_reaches_a_loop_without_calls() {
    for body in ["0 do loop", "0 do 1 +loop", "begin 1- dup 0= until", "begin dup while 1- repeat"] {
        // On a busy machine, the other thread may not get to run in time.
        let counted_in_part = (0..50).any(|_| {
            let (_, profile) = run_while_switching(&format!(": f 3000000 {body} ; f"));
            (1000..2_900_000).contains(profile.totals().sites.values().max().unwrap_or(&0))
        });
        assert!(counted_in_part, "{body}");
    }
}
