//! The two rings that a thread records into, and what it writes there.
//!
//! The [`stream`] carries [`message`]s to the sampler and never overwrites. The [`tape`] holds the
//! latest bytecodes and events as [`words`] and always overwrites. At level `trace`, each page of the
//! tape is also sent down the stream.

pub(crate) mod message;
pub(crate) mod stream;
pub(crate) mod tape;
pub(crate) mod words;
