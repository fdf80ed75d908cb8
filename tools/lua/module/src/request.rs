//! What `start` is asked for: its options, and the environment for those that it is not given.

use std::error::Error;
use std::ffi::{CStr, OsStr, OsString, c_char};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::str::FromStr;

use opscope::Options;
use opscope_lifecycle::RecordOptions;
use opscope_lua_hook::Heap;

/// Each is a C string or null, and lives while `start` runs.
#[repr(C)]
pub struct Request {
    level: *const c_char,
    output: *const c_char,
    rate: *const c_char,
    history: *const c_char,
    heap: *const c_char,
    program: *const c_char,
}

fn given(text: *const c_char) -> Option<OsString> {
    // SAFETY: it is a field of a `Request`.
    (!text.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()).into())
}

/// The value of a setting, if it has one.
fn parsed<T: FromStr<Err: Display>>(origin: &str, value: Option<OsString>) -> Result<Option<T>, String> {
    let parse = |value: OsString| {
        value.to_string_lossy().parse().map_err(|error| format!("{origin} is {value:?}: {error}"))
    };
    value.map(parse).transpose()
}

impl Request {
    pub fn heap(&self) -> Result<Heap, String> {
        let variable = std::env::var_os("OPSCOPE_HEAP").filter(|value| !value.is_empty());
        let default = parsed("OPSCOPE_HEAP", variable)?.unwrap_or_default();
        Ok(parsed("option 'heap'", given(self.heap))?.unwrap_or(default))
    }

    /// The recording's options, whose `output` is `None` unless the user named one.
    pub fn options(&self) -> Result<RecordOptions, Box<dyn Error>> {
        let defaults = RecordOptions::from(Options::default().with_env()?);
        Ok(RecordOptions {
            level: parsed("option 'level'", given(self.level))?.unwrap_or(defaults.level),
            rate: parsed("option 'rate'", given(self.rate))?.unwrap_or(defaults.rate),
            history: parsed("option 'history'", given(self.history))?.unwrap_or(defaults.history),
            output: given(self.output).map(PathBuf::from).or(defaults.output),
            ..defaults
        })
    }

    /// What to name the profile after, if the user does not.
    pub fn program(&self) -> PathBuf {
        let path = given(self.program).map(PathBuf::from);
        path.filter(|path| path.is_file()).unwrap_or_else(|| "lua".into())
    }
}
