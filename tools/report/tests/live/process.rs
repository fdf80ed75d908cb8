//! A profiled process that a test steers.

use std::path::Path;
use std::time::{Duration, Instant};

use opscope::{Definition, Level, Options, Probe, Profiler, Watermark};

pub struct Process {
    pub profiler: Profiler,
    pub probe: Probe,
}

impl Process {
    pub fn start(path: &Path) -> Self {
        let labels = [("host", "box"), ("process", "app"), ("my-zone", "a\"b"), ("job", "x")];
        let labels = labels.map(|(key, value)| (key.into(), value.into())).into();
        let profiler =
            Profiler::start(Options { output: Some(path.into()), labels, ..Level::Count.into() }).unwrap();
        let mut probe = profiler.probe_named("worker");
        probe.enter(profiler.register(Definition::new("main")));
        probe.set(Watermark::HEAP, 8192);
        probe.set(Watermark::HEAP, 2048);
        Process { profiler, probe }
    }

    /// Goes from `main` into a function, and stays there.
    pub fn stay_in(&mut self, name: &str) {
        self.probe.unwind(1);
        self.probe.enter(self.profiler.register(Definition::new(name).opcodes(["WAIT"])));
        self.probe.step(0);
    }

    pub fn finish(self) {
        drop(self.probe);
        self.profiler.finish().unwrap();
    }
}

/// Looks until it sees what is wanted, and returns that.
pub fn until(mut look: impl FnMut() -> String, is_wanted: impl Fn(&str) -> bool) -> String {
    let started = Instant::now();
    loop {
        let seen = look();
        if is_wanted(&seen) {
            return seen;
        }
        assert!(started.elapsed().as_secs() < 60, "it stayed at:\n{seen}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
