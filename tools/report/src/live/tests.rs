//! `top`, drawn into a buffer, and the windows that it shows.

#[path = "../../tests/live/process.rs"]
mod process;

use ratatui::buffer::Buffer;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::widgets::Widget;

use self::process::{Process, until};
use super::Baseline;
use super::top::Top;

fn screen(top: &mut Top, width: u16, height: u16) -> String {
    top.refresh().unwrap();
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    top.render(buffer.area, &mut buffer);
    let line = |y| (0..width).map(|x| buffer[(x, y)].symbol()).chain(["\n"]).collect::<String>();
    (0..height).map(line).collect()
}

fn shown(top: &mut Top, is_wanted: impl Fn(&str) -> bool) -> String {
    until(|| screen(top, 100, 24), is_wanted)
}

#[test]
fn it_shows_what_is_recent_and_follows_the_process_to_its_end_and_its_restart() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live.opscope");
    let mut process = Process::start(&path);
    let mut top = Top::open(&path).unwrap();
    process.stay_in("early");
    let first = shown(&mut top, |screen| screen.contains("main > early") && screen.contains("WAIT"));
    assert!(["app", "worker", "2.00 KiB", "8.00 KiB"].iter().all(|part| first.contains(part)), "{first}");

    process.stay_in("\u{1b}[2Jlate");
    shown(&mut top, |screen| screen.contains("main > \\u{1b}[2Jlate") && !screen.contains("early"));
    assert!(top.press(KeyCode::Char('a').into()));
    shown(&mut top, |screen| screen.contains("the whole run") && screen.contains("early"));
    for (width, height) in [(0, 0), (1, 1), (7, 30), (20, 5), (400, 100)] {
        let screen = screen(&mut top, width, height);
        assert_eq!(screen.contains("running"), width >= 20, "{screen}");
    }

    top.press(KeyCode::Char(' ').into());
    let paused = screen(&mut top, 100, 24);
    process.finish();
    assert!(paused.contains("paused") && screen(&mut top, 100, 24) == paused);
    top.press(KeyCode::Char(' ').into());
    shown(&mut top, |screen| screen.contains("finished"));

    let mut successor = Process::start(&path);
    successor.stay_in("again");
    shown(&mut top, |screen| screen.contains("main > again") && !screen.contains("early"));
    assert!(!top.press(KeyCode::Char('q').into()));
}

#[test]
fn what_is_not_a_profile_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    assert!(Top::open(&path).unwrap_err().to_string().contains("notes.txt"));
    std::fs::write(&path, "these are just some words").unwrap();
    assert!(Top::open(&path).unwrap_err().to_string().contains("not an opscope profile"));
}

#[test]
fn a_reset_or_another_run_starts_a_window_anew() {
    let folder = tempfile::tempdir().unwrap();
    let mut process = Process::start(&folder.path().join("live.opscope"));
    let calls = |profile: opscope::Profile| profile.totals().calls.values().sum::<u64>();
    (0..5).for_each(|_| process.stay_in("f"));
    let baseline = Baseline::of(&process.profiler.snapshot());
    (0..2).for_each(|_| process.stay_in("f"));
    assert_eq!(calls(baseline.until(&process.profiler.snapshot())), 2);
    process.profiler.reset();
    (0..3).for_each(|_| process.stay_in("f"));
    assert_eq!(calls(baseline.until(&process.profiler.snapshot())), 3);

    let mut other = Process::start(&folder.path().join("other.opscope"));
    (0..9).for_each(|_| other.stay_in("f"));
    assert_eq!(calls(baseline.until(&other.profiler.snapshot())), 10);
}
