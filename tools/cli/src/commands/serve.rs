//! `opscope serve`

use std::path::PathBuf;

use opscope_report::live::Server;

use crate::output::tell;

/// Answer /debug/pprof/profile and /metrics from the profile of a running process
#[derive(clap::Args)]
pub struct Args {
    /// The host and port to listen on; port 0 takes any that is free
    #[arg(long, value_name = "ADDR", default_value = Server::DEFAULT_ADDRESS)]
    listen: String,
    /// The profile that the process is writing
    file: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let server = Server::bind(&args.file, &args.listen)?;
    tell(format_args!("serving {} on http://{}", args.file.display(), server.address()));
    if !server.address().ip().is_loopback() {
        tell("anyone who can reach that address can read the profile");
    }
    server.run();
    Ok(0)
}
