//! Profiles of a toy guest, for the commands that read them.

#[path = "../folder/mod.rs"]
mod folder;

pub use folder::*;
use opscope::{Definition, Level, Options, Profiler, Source};

impl Folder {
    /// Records `worker 0` calling `work` so many times, and `worker 1` twice as often. The run's `size` label
    /// has that number, and each call takes a microsecond and two bytecodes.
    pub fn record(&self, name: &str, level: Level, calls: u64) {
        let (output, (clock, dial)) = (self.path(name), opscope::Clock::manual());
        std::fs::create_dir_all(output.parent().unwrap()).unwrap();
        let labels = [("size".into(), calls.to_string())].into();
        let options = Options { output: Some(output), labels, clock: Some(clock), ..level.into() };
        let profiler = Profiler::start(options).unwrap();
        let work =
            profiler.register(Definition::new("work").at(&Source::new("a.toy"), 3).opcodes(["ADD", "RET"]));
        for worker in 0..2 {
            let mut probe = profiler.probe_named(&format!("worker {worker}"));
            for _ in 0..calls << worker {
                probe.enter(work);
                (0..2).for_each(|pc| probe.step(pc));
                dial.advance(1000);
                probe.exit();
            }
            probe.set(opscope::Watermark::HEAP, calls as i64);
        }
        profiler.finish().unwrap();
    }

    /// The calls of `work` in some files.
    pub fn calls(&self, arguments: &str) -> u64 {
        self.json(&format!("report --name work {arguments}"))[0]["calls"].as_u64().unwrap()
    }

    /// Cuts off a file's last byte.
    pub fn damage(&self, name: &str) {
        let file = std::fs::File::options().write(true).open(self.path(name)).unwrap();
        file.set_len(file.metadata().unwrap().len() - 1).unwrap();
    }
}
