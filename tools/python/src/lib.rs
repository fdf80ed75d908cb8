//! The native half of the Python package `opscope`: CPython as a host of the profiling runtime.
//!
//! At every level, the runtime's own threads read each Python thread's frames from outside (`stacks`). From
//! `count` on, `sys.monitoring` also reports each call and return to that thread's probe (`events`, `calls`).

mod allocators;
mod bytecode;
mod calls;
mod codes;
mod cpython;
mod data;
mod events;
mod heap;
mod local;
mod program_threads;
mod receivers;
mod recording;
mod scout;
mod session;
mod settings;
mod shortcuts;
mod stacks;
mod steps;
mod temporary_file;
mod threads;
mod waits;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _native {
    use std::ffi::OsString;

    use opscope_report::View;
    use opscope_report::export::Format;
    use pyo3::exceptions::PyImportError;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::data::Data;
    #[pymodule_export]
    use crate::events::{callback, on_collection};
    #[pymodule_export]
    use crate::recording::Recording;
    #[pymodule_export]
    use crate::settings::Settings;

    /// Runs the `opscope` command, and returns its exit status.
    #[pyfunction]
    fn command(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| opscope_cli::main(arguments))
    }

    /// How many threads the process has besides the profiler's.
    #[pyfunction]
    fn count_program_threads() -> PyResult<usize> {
        Ok(crate::program_threads::count()?)
    }

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        if !crate::cpython::fits_interpreter() {
            let message = "opscope was built for another release of CPython; build it again with this one";
            return Err(PyImportError::new_err(message));
        }
        module.add("FAILURE_STATUS", opscope_lifecycle::FAILURE_STATUS)?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("LEVELS", opscope::Level::ALL.map(opscope::Level::name))?;
        module.add("VIEWS", Vec::from_iter(View::ALL.iter().map(|view| view.name())))?;
        module.add("FORMATS", Vec::from_iter(Format::ALL.iter().map(|format| format.name())))
    }
}
