//! What opscope's Lua 5.4 hosts share: names and instructions for Lua and C functions, and the `opscope`
//! table for scripts (`c/script.h`). It links no Lua, and calls only functions of Lua's public API that
//! raise no error.

mod catalog;
mod chunk;
mod dump;
mod flow;
mod names;
mod natives;
mod opcode;
mod source_file;

pub use catalog::Catalog;
pub use chunk::register_chunk;
pub use natives::{CFunction, LuaState, Natives, stored_name};
// The table for scripts calls the C interface, so that must be linked.
use opscope_c as _;
