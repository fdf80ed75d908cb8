//! `report`, `merge`, `diff` and `completions`, run as a user runs them.

mod diff;
mod merge;
mod report;
mod support;
