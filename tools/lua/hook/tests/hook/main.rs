//! The adapter under mlua. The tests that every host must pass are in `../faults.rs`.

mod application;
mod counts;
mod fairness;
mod names;
#[path = "../../../../cli/tests/hosts/queries.rs"]
mod queries;
mod samples;
mod script;
mod support;
