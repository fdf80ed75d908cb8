//! Tests of the Stak host, through its public interface.

mod counts;
mod jumps;
mod loading;
mod samples;
mod support;
