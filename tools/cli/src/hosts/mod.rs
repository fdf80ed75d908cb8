//! The interpreters that `record` runs. Adding one is a file here and a line in [`ALL`].

mod forth;
mod lua;
mod python;
mod scheme;

use std::path::Path;

use anyhow::Context;

use crate::recording::RecordRequest;

pub struct Host {
    pub name: &'static str,
    extensions: &'static [&'static str],
    /// Runs the program under the profiler, and returns its exit status.
    pub record: fn(RecordRequest) -> anyhow::Result<u8>,
}

pub const ALL: &[Host] = &[
    Host { name: "lua", extensions: &["lua", "luac"], record: lua::record },
    Host { name: "forth", extensions: &["fs", "fth", "4th"], record: forth::record },
    Host { name: "python", extensions: &["py"], record: python::record },
    Host { name: "scheme", extensions: &["scm", "sps", "ss"], record: scheme::record },
];

impl Host {
    /// The host with this name, or else the one for the program's extension.
    pub fn find(name: Option<&str>, program: &Path) -> anyhow::Result<&'static Host> {
        let extension = program.extension().unwrap_or_default();
        let runs = |host: &Host| host.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known));
        ALL.iter().find(|host| name.map_or_else(|| runs(host), |name| host.name == name)).with_context(|| {
            let known: Vec<_> = ALL.iter().map(|host| format!(".{}", host.extensions[0])).collect();
            format!(
                "cannot tell what runs {}: it does not end in {}; name it with --host",
                program.display(),
                known.join(", ")
            )
        })
    }
}
