//! Starting, steering and finishing. Any thread may call these.

use std::ffi::c_char;
use std::ptr::null_mut;
use std::time::Duration;

use opscope::raw::{self, ABI_VERSION, Hot};
use opscope::{Level, Options, Profiler};

use crate::boundary::{guarded, last_error, lend, path, reported, slice, text, with_profiler};

/// How to profile. Begin with `opscope_defaults()`. A number that is 0, or a pointer that is NULL, means
/// the default, except for `level`.
#[repr(C)]
pub struct COptions {
    /// An `opscope_level`.
    pub level: u32,
    /// Samples a second; by default 1,000.
    pub rate_hz: u32,
    /// How many records each thread's flight recorder keeps.
    pub history: usize,
    /// The file to append to. An existing file is replaced only if it is empty or a profile.
    pub output: *const c_char,
    /// The size at which the file stops taking the timeline and the trace; by default 1 GiB.
    pub max_file_bytes: u64,
    /// How many distinct stacks are kept; by default 2^20.
    pub max_stacks: usize,
    /// At level `time`, calls at least this long go on the timeline; by default 1 ms.
    pub span_threshold_ns: u64,
    /// What `opscope_charge` counts in, such as "gas".
    pub cost_unit: *const c_char,
    /// Labels of the form "key=value".
    pub labels: *const *const c_char,
    /// How many labels there are.
    pub label_count: usize,
    /// At level `trace`, drop and count records rather than wait when a ring is full.
    pub lossy: bool,
    /// Set this if the host does not step through bytecodes, so that their counts are absent rather than 0.
    pub no_bytecodes: bool,
    /// Lets OPSCOPE_OUTPUT, OPSCOPE_LEVEL, OPSCOPE_RATE and OPSCOPE_HISTORY change these options. If there is
    /// then no output, nothing is started, and `opscope_error()` is empty.
    pub from_environment: bool,
}

/// The level that an `opscope_level` stands for.
fn level_of(number: u32) -> Result<Level, String> {
    Level::ALL.get(number as usize).copied().ok_or_else(|| format!("{number} is not a level"))
}

/// Zero stands for the default.
fn or_default<T: Default + PartialEq>(given: T, default: T) -> T {
    if given == T::default() { default } else { given }
}

impl COptions {
    /// The options for the library, or the text for `opscope_error`.
    unsafe fn read(&self) -> Result<Options, String> {
        let defaults = Options::default();
        let label = |label: &*const c_char| {
            let label = text(*label).unwrap_or_default();
            let pair = label.split_once('=').map(|(key, value)| (key.into(), value.into()));
            pair.ok_or_else(|| format!("the label {label:?} is not of the form key=value"))
        };
        let options = Options {
            level: level_of(self.level)?,
            rate_hz: or_default(self.rate_hz, defaults.rate_hz),
            history: self.history,
            output: path(self.output),
            max_file_bytes: or_default(self.max_file_bytes, defaults.max_file_bytes),
            max_stacks: or_default(self.max_stacks, defaults.max_stacks),
            span_threshold: or_default(Duration::from_nanos(self.span_threshold_ns), defaults.span_threshold),
            cost_unit: text(self.cost_unit).map_or(defaults.cost_unit, String::from),
            labels: slice(self.labels, self.label_count).iter().map(label).collect::<Result<_, _>>()?,
            lossy: self.lossy,
            counts_bytecodes: !self.no_bytecodes,
            clock: None,
        };
        if !self.from_environment {
            return Ok(options);
        }
        let options = options.with_env().map_err(|error| error.to_string())?;
        if options.output.is_some() { Ok(options) } else { Err(String::new()) }
    }
}

/// What `opscope_start` calls, with the version and the size of a probe that its header declares.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_start_checked(
    version: u32,
    probe_size: usize,
    options: *const COptions,
) -> *mut Profiler {
    let start = || {
        if (version, probe_size) != (ABI_VERSION, size_of::<Hot>()) {
            let ours = size_of::<Hot>();
            return Err(format!(
                "opscope.h has ABI version {version} with probes of {probe_size} bytes, but the library has \
                 version {ABI_VERSION} with {ours}; rebuild against the library's own header"
            ));
        }
        let options = options.as_ref().map(|options| options.read()).transpose()?;
        Profiler::start(options.unwrap_or_default()).map_err(|error| error.to_string())
    };
    guarded(null_mut(), || Some(Box::into_raw(Box::new(reported(start())?))))
}

/// Why the calling thread's last call that failed did so. The text is valid until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn opscope_error() -> *const c_char {
    last_error()
}

/// Ends the run and completes the file. Returns 0, or -1 if the file could not be written.
/// Probes that are still attached are read one last time and switched off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_finish(profiler: *const Profiler) -> i32 {
    guarded(-1, || reported(profiler.as_ref().map(Profiler::finish).transpose()).map(|_| 0))
}

/// Finishes a profiler and frees it. No other thread may be using it; its probes stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_free(profiler: *mut Profiler) {
    guarded((), || (!profiler.is_null()).then(|| drop(Box::from_raw(profiler))));
}

/// Makes a probe for the calling thread. `name` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_attach(profiler: *const Profiler, name: *const c_char) -> *mut Hot {
    guarded(null_mut(), || {
        let profiler = profiler.as_ref()?;
        let probe = text(name).map_or_else(|| profiler.probe(), |name| profiler.probe_named(&name));
        Some(lend(Box::leak(Box::new(probe))))
    })
}

/// Ends a thread's record and frees its probe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_detach(probe: *mut Hot) {
    guarded((), || {
        let owner = raw::owner(probe.as_ref()?);
        drop(Box::from_raw(owner.cast::<opscope::Probe>()));
        None
    });
}

/// The `opscope_level`, whether or not the profiler is paused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_get_level(profiler: *const Profiler) -> u32 {
    with_profiler(profiler, |profiler| profiler.level() as u32)
}

/// Changes the level, and returns the old one. Each thread follows at its next call, return or poll.
/// A number that is no `opscope_level` changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_set_level(profiler: *const Profiler, level: u32) -> u32 {
    with_profiler(profiler, |profiler| {
        reported(level_of(level)).map_or_else(|| profiler.level(), |level| profiler.set_level(level)) as u32
    })
}

/// Pauses or resumes recording, and returns whether it was paused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_set_paused(profiler: *const Profiler, paused: bool) -> bool {
    with_profiler(profiler, if paused { Profiler::pause } else { Profiler::resume })
}

/// Switches the flight recorder, and returns the old setting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_set_history(profiler: *const Profiler, on: bool) -> bool {
    with_profiler(profiler, |profiler| profiler.set_history(on))
}

/// Forgets everything measured so far. Peaks start again from their current values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_reset(profiler: *const Profiler) {
    with_profiler(profiler, Profiler::reset);
}

/// Writes everything measured so far to a file of its own, while the threads run on. Returns 0 or -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_snapshot(profiler: *const Profiler, file: *const c_char) -> i32 {
    guarded(-1, || {
        let (profiler, file) =
            reported(profiler.as_ref().zip(path(file)).ok_or("the profiler or the file is NULL"))?;
        reported(opscope::file::write(file, &profiler.snapshot())).map(|()| 0)
    })
}

/// Saves every thread's flight recorder under `reason`, and returns once they are in the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn opscope_save_history(profiler: *const Profiler, reason: *const c_char) {
    with_profiler(profiler, |profiler| profiler.save_history(&text(reason).unwrap_or_default()));
}
