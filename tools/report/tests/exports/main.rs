//! The exports, read back without their viewers. `.ci/readers` opens them in the real ones.

mod coverage;
mod faults;
#[path = "../support/guest.rs"]
mod guest;
mod readback;
mod recordings;
#[path = "../support/sketch.rs"]
mod sketch;
mod stacks;
mod timelines;
mod traces;
