//! `opscope record` on Lua programs.

#![cfg(feature = "hosts")]

mod behaviour;
mod counts;
mod endings;
mod identity;
mod quota;
mod sampling;
mod script;
mod support;
