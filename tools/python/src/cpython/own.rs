//! The calling thread's own frames. They stand still and are alive, so they are read in place.

use pyo3::types::PyCode;
use pyo3::{Borrowed, Bound, PyAny, Python, ffi};

use super::{Address, CodeAccess, Memory};

/// How every version's `_PyInterpreterFrame` begins, as `layout.c` asserts.
#[repr(C)]
struct Head {
    /// Its low bits may be a tag.
    code: Address,
    previous: *const Head,
}

unsafe extern "C" {
    safe static opscope_frame_offset: usize;
    #[cfg_attr(not(Py_3_13), link_name = "_PyThreadState_UncheckedGet")]
    safe fn PyThreadState_GetUnchecked() -> *const u8;
    fn opscope_first_complete(frame: *const Head) -> *const Head;
    fn opscope_function(frame: *const Head) -> Address;
    fn opscope_is_generator(frame: *const Head) -> bool;
    fn opscope_first_argument(frame: *const Head) -> *mut ffi::PyObject;
}

/// A frame on the calling thread's stack. It must not be kept beyond the callback that found it.
#[derive(Clone, Copy)]
pub struct OwnFrame<'py>(&'py Head, Python<'py>);

/// The address of the calling thread's `PyThreadState`.
pub fn own_state(_attached: Python) -> Address {
    PyThreadState_GetUnchecked().addr()
}

impl<'py> OwnFrame<'py> {
    #[inline(always)]
    pub fn innermost(py: Python<'py>) -> Option<Self> {
        // SAFETY: an attached thread has a state, and the offset is that of its pointer to its frame. In
        // 3.12 that leads to a `_PyCFrame`, which begins with the pointer.
        unsafe {
            let frame = *PyThreadState_GetUnchecked().add(opscope_frame_offset).cast::<*const Head>();
            let frame = if cfg!(Py_3_13) { frame } else { *frame.cast() };
            Some(OwnFrame(frame.as_ref()?, py))
        }
    }

    /// The innermost frame, if it runs `code`. Compiled code, such as Cython's, raises events without a frame.
    #[inline(always)]
    pub fn running(py: Python<'py>, code: Address) -> Option<Self> {
        Self::innermost(py).filter(|frame| frame.code() == code)
    }

    #[inline(always)]
    pub fn address(self) -> Address {
        std::ptr::from_ref(self.0).addr()
    }

    #[inline(always)]
    pub fn code(self) -> Address {
        self.0.code & !(align_of::<ffi::PyObject>() - 1)
    }

    /// The address of the frame below, which may be one of the interpreter's plumbing; 0 if there is none.
    #[inline(always)]
    pub fn previous(self) -> Address {
        self.0.previous.addr()
    }

    /// The nearest frame below that a traceback would show.
    pub fn caller(self) -> Option<Self> {
        // SAFETY: the frames below a live one are alive.
        Some(OwnFrame(unsafe { opscope_first_complete(self.0.previous).as_ref() }?, self.1))
    }

    /// Whether it is a generator's or a coroutine's.
    pub fn is_generator(self) -> bool {
        // SAFETY: the frame is alive.
        unsafe { opscope_is_generator(self.0) }
    }

    /// `None` if the code has no argument, or has deleted it.
    pub fn first_argument(self) -> Option<Borrowed<'py, 'py, PyAny>> {
        // SAFETY: the frame is alive, and keeps its argument so.
        unsafe { Borrowed::from_ptr_or_opt(self.1, opscope_first_argument(self.0)) }
    }

    /// A way to read this frame's code object, and nothing else, without system calls.
    pub fn access_code(self) -> CodeAccess {
        // SAFETY: the frame keeps its code and its function alive, and those keep all that they point at.
        unsafe { CodeAccess { memory: Memory::unchecked(), function: opscope_function(self.0) } }
    }
}

/// A way to read this code object, and nothing else, without system calls.
pub fn access_live_code(_code: &Bound<PyCode>) -> CodeAccess {
    // SAFETY: the reference keeps the code alive, and that keeps all that it points at.
    CodeAccess { memory: unsafe { Memory::unchecked() }, function: 0 }
}
