//! Profiles whose every sample is chosen, for tests and benchmarks.

#![allow(dead_code, reason = "each test and benchmark uses a part")]

use opscope::profile::{Gauge, Reading, Run, Sample, Signature, Site, Tally, Timeline, Totals, Weight};
use opscope::symbols::{FunctionId, FunctionInfo, StackId, Symbols, Thread, ThreadId};
use opscope::{Instruction, Level, Profile, Source};

pub const MS: u64 = 1_000_000;

pub struct Sketch {
    pub run: Run,
    pub symbols: Symbols,
    pub totals: Totals,
    pub timeline: Timeline,
}

impl Sketch {
    pub fn new(level: Level) -> Self {
        let mut run =
            Run { rate_hz: 1000, cpu_time: true, counts_bytecodes: true, finished: true, ..Run::default() };
        run.level_ns[level as usize] = 1;
        Sketch { run, symbols: Symbols::default(), totals: Totals::default(), timeline: Timeline::default() }
    }

    pub fn sampled() -> Self {
        Sketch::new(Level::Sample)
    }

    pub fn thread(&mut self, name: &str) -> ThreadId {
        let thread = self.symbols.add_thread(Thread { name: name.into(), labels: self.run.labels.clone() });
        self.totals.threads.entry(thread).or_default();
        thread
    }

    /// A function with an instruction on each of the eight lines after its definition.
    pub fn function(&mut self, name: &str, file: &str, line: u32) -> FunctionId {
        let (source, opcode) =
            (Some(self.symbols.add_source(Source::new(file))), self.symbols.add_name("OP"));
        let instructions = (0..8).map(|pc| Instruction::new(pc, opcode, line + 1 + pc)).collect();
        self.symbols.add_function(FunctionInfo {
            name: name.into(),
            source,
            line,
            instructions,
            ..Default::default()
        })
    }

    /// The stack of the functions with these names, root first.
    pub fn stack(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> StackId {
        let stack = names.into_iter().fold(None, |parent, name| {
            let function = FunctionInfo { name: name.as_ref().into(), ..FunctionInfo::default() };
            let function = self.symbols.add_function(function);
            Some(self.symbols.add_stack(parent, function.into()))
        });
        stack.expect("a stack has a frame")
    }

    /// Adds a sample after the thread's last, half of whose time was CPU time.
    pub fn sample(&mut self, thread: ThreadId, stack: StackId, wall_ns: u64) {
        let signature = Signature { thread, stack, pc: Some(0), phase: None, task: None };
        self.weigh(signature, None, Weight { samples: 1, wall_ns, cpu_ns: wall_ns / 2 });
    }

    /// Adds samples after the thread's last.
    pub fn weigh(&mut self, signature: Signature, position: Option<Site>, weight: Weight) {
        let account = self.totals.threads.entry(signature.thread).or_default();
        account.wall_ns.merge(&weight.wall_ns);
        account.cpu_ns.merge(&weight.cpu_ns);
        self.run.duration_ns = self.run.duration_ns.max(account.wall_ns);
        self.timeline.samples.push(Sample { time_ns: account.wall_ns, signature, position, weight });
        if let Some(site) = position {
            self.totals.positions.entry(site).or_default().merge(&weight);
        }
        self.totals.signatures.entry(signature).or_default().merge(&weight);
    }

    /// Adds readings of a watermark, each a millisecond and a value.
    pub fn curve(
        &mut self,
        thread: Option<ThreadId>,
        name: &str,
        points: impl IntoIterator<Item = (u64, i64)>,
    ) {
        let gauge = Gauge { thread, name: self.symbols.add_name(name) };
        let readings = points.into_iter().map(|(ms, value)| Reading { gauge, time_ns: ms * MS, value });
        self.timeline.readings.extend(readings);
    }

    /// Grows so many distinct stacks at random, of a fiftieth as many functions. Each one's parent is any of
    /// those before it, so their depth grows with the logarithm of their number.
    pub fn grow(&mut self, count: usize) -> Vec<StackId> {
        let mut random = fastrand::Rng::with_seed(7);
        let function = |at| {
            self.function(&format!("function_{at}"), &format!("src/part_{}.lua", at / 10), at % 10 * 10 + 1)
        };
        let functions: Vec<_> = (0..count as u32 / 50).map(function).collect();
        let mut stacks = Vec::<StackId>::with_capacity(count);
        while stacks.len() < count {
            let parent = (!stacks.is_empty()).then(|| stacks[random.usize(..stacks.len())]);
            let stack = self.symbols.add_stack(parent, functions[random.usize(..functions.len())].into());
            stacks.extend((stacks.last() < Some(&stack)).then_some(stack));
        }
        stacks
    }

    pub fn finish(self) -> Profile {
        Profile::new(vec![self.run], self.symbols, self.totals, self.timeline).unwrap()
    }
}

/// Sampled runs, written as text.
impl Sketch {
    /// One thread that spends so many milliseconds in each stack.
    pub fn of(stacks: &[(&str, u64)]) -> Profile {
        stacks.iter().fold(Sketch::sampled(), |sketch, (stack, ms)| sketch.spend("main", stack, *ms)).finish()
    }

    /// A function with one instruction, from `name@file@line@opcode` or a start of that.
    pub fn frame(&mut self, text: &str) -> FunctionId {
        let mut parts = text.split('@');
        let (name, file) = (parts.next().unwrap().into(), parts.next().unwrap_or("app.toy"));
        let line = parts.next().map_or(1, |line| line.parse().unwrap());
        // Without a hash, functions that are defined on one line would count as unrelated generated code.
        let hash = (file == "app.toy").then(|| Source::hash_of(b""));
        let source = Some(self.symbols.add_source(Source { hash, ..Source::new(file) }));
        let instructions =
            vec![Instruction::new(0, self.symbols.add_name(parts.next().unwrap_or("WORK")), line + 1)];
        self.symbols.add_function(FunctionInfo {
            name,
            source,
            line,
            instructions,
            ..FunctionInfo::default()
        })
    }

    /// The stack `root/…/leaf`.
    pub fn path(&mut self, text: &str) -> StackId {
        let frames: Vec<_> = text.split('/').map(|frame| self.frame(frame)).collect();
        frames
            .into_iter()
            .fold(None, |parent, frame| Some(self.symbols.add_stack(parent, frame.into())))
            .unwrap()
    }

    /// A sample for each millisecond, half of which is CPU time.
    pub fn spend(self, thread: &str, stack: &str, ms: u64) -> Self {
        self.spend_in([None; 2], thread, stack, ms)
    }

    pub fn spend_in(mut self, phase_and_task: [Option<&str>; 2], thread: &str, stack: &str, ms: u64) -> Self {
        let (thread, stack) = (self.thread(thread), self.path(stack));
        let [phase, task] = phase_and_task.map(|name| name.map(|name| self.symbols.add_name(name)));
        let frame = self.symbols[stack].frame;
        let site = Site { thread, frame, pc: 0, opcode: self.symbols[frame.function].instructions[0].opcode };
        let signature = Signature { thread, stack, pc: Some(0), phase, task };
        let weight = Weight { samples: ms, wall_ns: ms * MS, cpu_ns: ms * MS / 2 };
        self.weigh(signature, Some(site), weight);
        self
    }

    pub fn labelled(key: &str, value: &str) -> Self {
        let mut sketch = Sketch::sampled();
        sketch.run.labels = [(key.into(), value.into())].into();
        sketch
    }
}
