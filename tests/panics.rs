//! A panic on one of the profiler's threads. The test sets the process's panic hook, so it has a binary of its own.

#![cfg(target_os = "linux")]

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use opscope::{Definition, Level, Options, Profiler, Stacks, file};

const TIMEOUT: Duration = Duration::from_secs(20);

#[test]
fn a_panic_on_a_background_thread_is_an_error_even_if_the_hook_uses_the_profiler() {
    let output = tempfile::NamedTempFile::new().unwrap();
    let options = Options { output: Some(output.path().into()), history: 8, ..Level::Count.into() };
    let profiler = Arc::new(Profiler::start(options).unwrap());
    let (hook_profiler, (send_hook_done, hook_done)) = (profiler.clone(), channel());
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if info.payload_as_str() == Some("planted") {
            hook_profiler.save_history("panic");
            _ = send_hook_done.send(());
        }
        default_hook(info);
    }));

    let mut probe = profiler.probe();
    probe.enter(profiler.register(Definition::new("work")));
    probe.exit();
    probe.set_stacks(Stacks::Observed);
    probe.observe(|_| panic!("planted"));
    hook_done.recv_timeout(TIMEOUT).expect("the panic hook returns");

    let error = profiler.finish().unwrap_err().to_string();
    assert!(error.contains("panicked: planted") && error.contains("opscope-"), "{error}");
    assert!(profiler.finish().is_err());
    let stored = file::read(output.path()).unwrap();
    assert_eq!((stored.totals().calls.values().sum::<u64>(), stored.runs()[0].finished), (1, false));
}
