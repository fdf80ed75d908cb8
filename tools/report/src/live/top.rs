//! The live view in a terminal: what it knows, and what its keys do.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::{Duration, Instant};

use opscope::Profile;
use opscope::file::ReadError;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::widgets::Widget;

use super::screen::{Controls, Screen};
use super::{Baseline, Follower, LiveError};

/// How often the file is looked at.
const TICK: Duration = Duration::from_millis(250);

/// How many of the file's appends "recent" covers. A process appends twice a second.
const RECENT_APPENDS: usize = 4;

/// After so long without an append, the process is taken to be stopped or killed.
const SILENCE: Duration = Duration::from_secs(3);

/// Shows the file of a running process in the terminal, until the user quits.
///
/// # Errors
/// If the file is not a readable profile, or standard output is not a terminal.
pub fn top(path: impl AsRef<Path>) -> Result<(), LiveError> {
    let mut top = Top::open(path)?;
    if !io::stdout().is_terminal() {
        return Err(LiveError::NoTerminal);
    }
    let mut show = || {
        let mut terminal = ratatui::try_init()?;
        loop {
            terminal.draw(|frame| frame.render_widget(&top, frame.area()))?;
            let key = if event::poll(TICK)? { event::read()?.as_key_press_event() } else { None };
            if key.is_some_and(|key| !top.press(key)) {
                return Ok(());
            }
            top.refresh()?;
        }
    };
    let outcome = show();
    ratatui::restore();
    outcome
}

/// The state of [`top`].
#[derive(Debug)]
pub struct Top {
    follower: Follower,
    /// The state after each of the latest appends, oldest first.
    baselines: VecDeque<Baseline>,
    last_news: Instant,
    controls: Controls,
    screen: Screen,
}

impl Top {
    /// Begins with the whole run so far.
    ///
    /// # Errors
    /// If the file is not a readable profile.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let follower = Follower::open(path)?;
        let baselines = VecDeque::from([Baseline::of(follower.profile())]);
        let (controls, screen) = Default::default();
        let mut top = Top { follower, baselines, last_news: Instant::now(), controls, screen };
        top.update();
        Ok(top)
    }

    /// Takes in what is new in the file, unless the view is paused.
    ///
    /// # Errors
    /// If the system cannot read the file.
    pub fn refresh(&mut self) -> Result<(), ReadError> {
        if !self.controls.is_paused && self.follower.refresh()? {
            self.baselines.push_back(Baseline::of(self.follower.profile()));
            self.baselines.drain(..self.baselines.len().saturating_sub(RECENT_APPENDS + 1));
            self.last_news = Instant::now();
            self.update();
        }
        Ok(())
    }

    /// Acts on a key, and says whether to go on.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        let controls = &mut self.controls;
        match key.code {
            KeyCode::Char('q') | KeyCode::Esc => return false,
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
            KeyCode::Char(' ') => {
                (controls.is_paused, self.last_news) = (!controls.is_paused, Instant::now())
            }
            KeyCode::Char('a') => controls.whole_run ^= true,
            KeyCode::Char('s') => controls.by_total ^= true,
            KeyCode::Down | KeyCode::Char('j') => controls.scroll += 1,
            KeyCode::Up | KeyCode::Char('k') => controls.scroll = controls.scroll.saturating_sub(1),
            _ => {}
        }
        if let KeyCode::Char('a' | 's') = key.code {
            controls.scroll = 0;
            self.update();
        }
        self.controls.scroll = self.controls.scroll.min(self.screen.functions().saturating_sub(1));
        true
    }

    fn update(&mut self) {
        let now = self.follower.profile();
        let is_live = !is_finished(now) && self.baselines.len() > 1;
        let latest = is_live.then(|| self.baselines[self.baselines.len() - 2].until(now));
        let recent = (is_live && !self.controls.whole_run).then(|| self.baselines[0].until(now));
        self.screen = Screen::new(now, recent.as_ref(), latest.as_ref(), self.controls);
    }
}

fn is_finished(profile: &Profile) -> bool {
    !profile.runs().is_empty() && profile.runs().iter().all(|run| run.finished)
}

impl Widget for &Top {
    fn render(self, area: Rect, buffer: &mut Buffer) {
        let state = match self.last_news.elapsed() {
            _ if self.controls.is_paused => "paused".into(),
            _ if is_finished(self.follower.profile()) => "finished".into(),
            silence if silence > SILENCE => format!("silent for {} s", silence.as_secs()),
            _ => "running".into(),
        };
        self.screen.draw(&state, self.controls, area, buffer);
    }
}
