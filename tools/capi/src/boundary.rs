//! What every function does at the boundary: refuse null, stop panics, and keep the last error.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use opscope::raw::{self, Hot};
use opscope::{Probe, Profiler};

thread_local!(static ERROR: RefCell<CString> = RefCell::default());

/// Lends a probe to C as an `opscope_probe *`. C may use it until Rust next moves or uses the probe.
///
/// An `opscope_profiler *` needs no such step: it is a pointer to a [`Profiler`].
pub fn lend(probe: &mut Probe) -> *mut Hot {
    let owner = std::ptr::from_mut(probe);
    raw::expose(probe, owner.cast()).cast_mut()
}

/// What `work` gives, or `otherwise` if it gives nothing or panics.
#[inline(always)]
pub fn guarded<T>(otherwise: T, work: impl FnOnce() -> Option<T>) -> T {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten().unwrap_or(otherwise)
}

/// Runs `work` on a profiler. If that is null, or `work` panics, the result is zero.
pub unsafe fn with_profiler<T: Default>(profiler: *const Profiler, work: impl FnOnce(&Profiler) -> T) -> T {
    guarded(T::default(), || profiler.as_ref().map(work))
}

/// Runs `work` on a probe. If that is null, or `work` panics, the result is zero.
#[inline(always)]
pub unsafe fn with_probe<T: Default>(probe: *mut Hot, work: impl FnOnce(&mut Probe) -> T) -> T {
    guarded(T::default(), || Some(work(&mut *raw::owner(probe.as_ref()?).cast())))
}

/// A C string as text. Bytes that are not UTF-8 become U+FFFD.
pub unsafe fn text<'a>(string: *const c_char) -> Option<Cow<'a, str>> {
    (!string.is_null()).then(|| CStr::from_ptr(string).to_string_lossy())
}

/// A C string as a path, byte for byte where the system's paths are bytes.
pub unsafe fn path(string: *const c_char) -> Option<std::path::PathBuf> {
    #[cfg(unix)]
    let path = |bytes| <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    let path = |bytes| String::from_utf8_lossy(bytes).into_owned().into();
    (!string.is_null()).then(|| path(CStr::from_ptr(string).to_bytes()))
}

/// A C array. A null one is empty.
pub unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if first.is_null() { &[] } else { std::slice::from_raw_parts(first, count) }
}

/// The value of a C enum, given those that a host may pass in their order. Any other number means the first.
pub fn variant<T: Copy, const N: usize>(number: u32, variants: [T; N]) -> T {
    *variants.get(number as usize).unwrap_or(&variants[0])
}

/// Keeps an error for `opscope_error`.
pub fn reported<T>(result: Result<T, impl ToString>) -> Option<T> {
    let keep = |error: String| ERROR.try_with(|last| last.replace(CString::new(error).unwrap_or_default()));
    result.map_err(|error| keep(error.to_string())).ok()
}

/// The error that this thread kept last.
pub fn last_error() -> *const c_char {
    ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
