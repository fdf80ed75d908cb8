//! Profiles the Lua 5.4 that an application already embeds, through its hook API. It links no Lua.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let lua = mlua::Lua::new();
//! let profiler = opscope_lua_hook::start(opscope::Level::Count)?;
//! let attachment = opscope_lua_hook::attach(&lua, &profiler)?;
//! lua.load("local function tick() end for _ = 1, 10 do tick() end").exec()?;
//! drop(attachment);
//!
//! let profile = profiler.finish()?;
//! let ticks = profile.totals().calls.iter().find(|(call, _)| profile.symbols().signature(call.callee) == "tick");
//! assert_eq!(ticks.map(|(_, count)| *count), Some(10));
//! # Ok(()) }
//! ```
//!
//! At level `sample` no hook is set between samples. Timers on the thread's CPU time raise signals, whose
//! handler finds the running coroutine and arms a hook; that walks the stack once and disarms itself. From
//! `count` up, with a flight recorder, or if the signals prove to keep step with the guest, a hook follows every call and return.

#![allow(unsafe_code)]
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "there are no signals"))]

mod attachment;
mod ffi;
mod follower;
mod functions;
mod heap;
mod hooks;
mod hub;
mod keeper;
mod layout;
mod os;
mod pace;
mod recorder;
mod running;
mod script;
mod state;
mod witnesses;

#[cfg(feature = "mlua")]
pub use attachment::attach;
pub use attachment::{Attach, Attachment, Error, start};
pub use heap::{Heap, UnknownHeap};

/// Runs the example of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/lua-embedded.md")]
struct Manual;
