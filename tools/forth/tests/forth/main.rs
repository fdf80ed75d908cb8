//! The Forth as a language, and what it tells the profiler.

mod control;
mod language;
mod profile;
mod support;
