//! A toy guest, and ways to ask a profile simple questions.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use opscope::profile::{Account, Tally};
use opscope::symbols::{Frame, StackId};
use opscope::{Definition, Function, Instruction, Next, Options, Probe, Profile, Profiler, Source, Worker};
use tempfile::NamedTempFile;

/// Registers a naive Fibonacci function. Its instruction 1 branches to 5 when `n < 2`.
pub fn register_fib(profiler: &Profiler) -> Function {
    let source = Source::new("fib.toy");
    profiler.register(Definition::new("fib").at(&source, 1).instructions([
        Instruction::new(0, "LESS", 2),
        Instruction::new(1, "BRANCH", 2).branch([5]),
        Instruction::new(2, "CALL", 3),
        Instruction::new(3, "CALL", 3),
        Instruction::new(4, "ADD", 3),
        Instruction::new(5, "RETURN", 4).next(Next::Leave),
    ]))
}

pub fn fib(probe: &mut Probe, function: Function, n: u64) -> u64 {
    probe.enter(function);
    probe.step(0);
    probe.step(1);
    let mut sum = n;
    if n < 2 {
        probe.taken(1);
    } else {
        probe.step(2);
        sum = fib(probe, function, n - 1);
        probe.step(3);
        sum += fib(probe, function, n - 2);
        probe.step(4);
    }
    probe.step(5);
    probe.exit();
    sum
}

/// Registers a function of four instructions for each name.
pub fn functions<const N: usize>(profiler: &Profiler, names: [&str; N]) -> [Function; N] {
    names.map(|name| profiler.register(Definition::new(name).opcodes(["A", "B", "C", "D"])))
}

/// A stack as `root;...;leaf`.
pub fn path(profile: &Profile, stack: StackId) -> String {
    let mut names: Vec<_> = profile.symbols().frames(stack).map(|frame| name(profile, frame)).collect();
    names.reverse();
    names.join(";")
}

pub fn name(profile: &Profile, frame: Frame) -> String {
    profile.symbols().signature(frame)
}

/// Adds up figures by label.
pub fn sum(rows: impl IntoIterator<Item = (String, u64)>) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    rows.into_iter().for_each(|(label, figure)| *sums.entry(label).or_default() += figure);
    sums
}

pub fn table<const N: usize>(rows: [(&str, u64); N]) -> BTreeMap<String, u64> {
    sum(rows.map(|(label, figure)| (label.into(), figure)))
}

/// Calls by `caller>callee`.
pub fn calls(profile: &Profile) -> BTreeMap<String, u64> {
    let label = |call: &opscope::profile::Call| {
        format!("{}>{}", name(profile, call.caller), name(profile, call.callee))
    };
    sum(profile.totals().calls.iter().map(|(call, count)| (label(call), *count)))
}

pub fn total_calls(profile: &Profile) -> u64 {
    profile.totals().calls.values().sum()
}

/// Dispatches by opcode.
pub fn opcodes(profile: &Profile) -> BTreeMap<String, u64> {
    sum(profile.totals().sites.iter().map(|(site, count)| (profile.symbols()[site.opcode].into(), *count)))
}

/// Sampled wall time by stack.
pub fn wall_by_stack(profile: &Profile) -> BTreeMap<String, u64> {
    sum(profile.totals().signatures.iter().map(|(key, weight)| (path(profile, key.stack), weight.wall_ns)))
}

pub fn cpu_by_stack(profile: &Profile) -> BTreeMap<String, u64> {
    sum(profile.totals().signatures.iter().map(|(key, weight)| (path(profile, key.stack), weight.cpu_ns)))
}

/// The highest peak of a watermark on any thread.
pub fn peak(profile: &Profile, watermark: &str) -> opscope::profile::Mark {
    let marks =
        profile.totals().watermarks.iter().filter(|(gauge, _)| &profile.symbols()[gauge.name] == watermark);
    *marks.map(|(_, mark)| mark).max_by_key(|mark| mark.peak).expect(watermark)
}

/// The accounts of all threads together.
pub fn total_account(profile: &Profile) -> Account {
    let mut total = Account::default();
    profile.totals().threads.values().for_each(|account| total.merge(account));
    total
}

pub fn misuses(profile: &Profile) -> u64 {
    total_account(profile).misuses
}

pub fn assert_accounts_balance(profile: &Profile) {
    for account in profile.totals().threads.values() {
        assert_eq!(account.recorded, account.merged + account.dropped);
    }
}

pub fn threads(count: usize) -> opscope::Threads {
    opscope::Threads::Count(count.try_into().unwrap())
}

pub fn counters(profile: &Profile) -> BTreeMap<String, u64> {
    sum(profile.totals().counters.iter().map(|(on, count)| (profile.symbols()[on.item].into(), *count)))
}

pub fn samples(profile: &Profile) -> u64 {
    profile.totals().signatures.values().map(|weight| weight.samples).sum()
}

/// These options with a temporary file for their output.
pub fn with_file(options: impl Into<Options>) -> (Options, NamedTempFile) {
    let output = NamedTempFile::new().unwrap();
    (Options { output: Some(output.path().into()), ..options.into() }, output)
}

/// Runs `work` on two threads beside `meanwhile`. Its second argument says whether that is still going on.
pub fn beside_workers<T>(
    profiler: &Profiler,
    work: impl Fn(Worker, &dyn Fn() -> bool) + Sync,
    meanwhile: impl FnOnce() -> T,
) -> T {
    /// Ends the workers also when an assertion fails, or the scope would wait for them for ever.
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            profiler.run_workers(threads(2), |worker| work(worker, &|| !done.load(Relaxed))).unwrap()
        });
        let _stop = Stop(&done);
        meanwhile()
    })
}

/// Runs fib on two threads for as long as `meanwhile` takes.
pub fn beside_fib<T>(profiler: &Profiler, n: u64, meanwhile: impl FnOnce() -> T) -> T {
    let function = register_fib(profiler);
    let work = |mut worker: Worker, goes_on: &dyn Fn() -> bool| {
        while goes_on() {
            fib(&mut worker.probe, function, n);
        }
    };
    beside_workers(profiler, work, meanwhile)
}

/// A profiler whose clock moves only when the test says so.
pub fn start_with_dial(options: impl Into<Options>) -> (Profiler, Probe, opscope::Dial) {
    let (clock, dial) = opscope::Clock::manual();
    let (profiler, probe) = opscope::start(Options { clock: Some(clock), ..options.into() }).unwrap();
    (profiler, probe, dial)
}

/// The stack that the probe has now, as the sampler would see it: a new peak captures it.
pub fn stack_now(profiler: &Profiler, probe: &mut Probe) -> String {
    let marker = profiler.watermark("now");
    probe.poll();
    let known = profiler.snapshot().totals().watermarks.values().map(|mark| mark.peak).max();
    probe.set(marker, known.unwrap_or(0) * 2 + 100);
    let profile = profiler.snapshot();
    path(&profile, peak(&profile, "now").stack.unwrap())
}
