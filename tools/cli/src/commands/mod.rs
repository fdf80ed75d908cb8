//! One file for each command: its arguments, and a `run` that returns the exit status.

mod completions;
mod diff;
mod export;
mod merge;
#[cfg(feature = "hosts")]
mod overhead;
#[cfg(feature = "hosts")]
mod record;
mod report;
mod serve;
mod top;

macro_rules! commands {
    ($($(#[$only:meta])? $command:ident in $module:ident,)+) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[$only])? $command($module::Args),)+
        }

        impl Command {
            pub fn run(self) -> anyhow::Result<u8> {
                match self {
                    $($(#[$only])? Command::$command(args) => $module::run(args),)+
                }
            }
        }
    };
}

commands! {
    #[cfg(feature = "hosts")]
    Record in record,
    Report in report,
    Export in export,
    Merge in merge,
    Diff in diff,
    Top in top,
    Serve in serve,
    #[cfg(feature = "hosts")]
    Overhead in overhead,
    Completions in completions,
}
