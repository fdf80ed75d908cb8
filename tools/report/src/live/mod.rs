//! Following the file of a running process: [`top`] in a terminal, and a [`Server`] for scrapers.

mod follower;
mod metrics;
mod panel;
mod screen;
mod server;
#[cfg(test)]
mod tests;
mod top;
mod window;

use follower::Follower;
pub use metrics::metrics;
pub use server::Server;
pub use top::top;
use window::Baseline;

/// Why following a file failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LiveError {
    /// The file cannot be read.
    #[error(transparent)]
    Read(#[from] opscope::file::ReadError),
    /// The server cannot take its address.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: String,
        /// What went wrong.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// Standard output is a file or a pipe.
    #[error("top needs a terminal; `opscope report` also reads a file that is still growing")]
    NoTerminal,
    /// The terminal failed.
    #[error("cannot use the terminal")]
    Terminal(#[from] std::io::Error),
}
