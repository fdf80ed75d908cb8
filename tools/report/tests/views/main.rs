//! The views, filters and diffs, through the public interface.

mod advice;
mod counts;
mod diff;
mod filters;
mod formats;
#[path = "../support/guest.rs"]
mod guest;
mod losses;
mod records;
#[path = "../support/sketch.rs"]
mod sketch;
mod source;
mod support;
mod time;
