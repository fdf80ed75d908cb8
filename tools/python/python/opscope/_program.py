"""Profiling a whole program.

`python -m opscope` replaces itself with a plain `python` that runs the program, so that its tracebacks,
exit status, `__main__` and `sys` are that interpreter's own. A `sitecustomize` module on `PYTHONPATH`
starts the profiler there, and the environment is put back before the program can see it.
"""

import atexit
import marshal
import os
import sys

from . import _native
from ._profile import Profiler

_VARIABLE = "OPSCOPE_PROGRAM"


def replace_process(command: list[str], arguments: list[str], script: str) -> None:
    """Runs the interpreter's command line `command` in place of this process, profiled.

    `arguments` are the profiler's flags. Without an output among them, the file is named after `script`.
    """
    path = os.environ.get("PYTHONPATH")
    boot = os.path.join(os.path.dirname(__file__), "_boot")
    launch_config = marshal.dumps((path, arguments, script)).hex()
    changes = {"PYTHONPATH": os.pathsep.join([boot, path]) if path else boot, _VARIABLE: launch_config}
    os.execve(sys.executable, command, os.environ | changes)


def begin() -> None:
    """Starts the profiler that `replace_process` configured."""
    path, arguments, script = marshal.loads(bytes.fromhex(os.environ.pop(_VARIABLE)))
    if path is None:
        del os.environ["PYTHONPATH"]
    else:
        os.environ["PYTHONPATH"] = path
    settings, _ = _native.Settings.parse(arguments)
    if settings.is_sampling_restricted and "--quiet" not in arguments:
        _write_stderr(
            "this system denies sched_setaffinity or has coarse CPU clocks, so level sample instruments "
            "every call and records no lines"
        )
    profiler = Profiler(settings, {"script": script})
    # Handlers run last to first, so the program's own are still profiled.
    atexit.register(_finish, profiler, os.getpid())
    try:
        profiler.start()
    except (OSError, RuntimeError, ValueError) as error:
        _write_stderr(str(error))
        os._exit(_native.FAILURE_STATUS)


def _finish(profiler: Profiler, pid: int) -> None:
    """Prints the summary after the program's buffered output, whatever the program did to its streams."""
    if os.getpid() == pid:
        for stream in (sys.__stdout__, sys.__stderr__):
            try:  # noqa: SIM105
                stream.flush()  # type: ignore[union-attr]
            except (AttributeError, OSError, ValueError):
                pass
        profiler.stop()


def _write_stderr(message: str) -> None:
    if sys.stderr:
        print(f"opscope: {message}", file=sys.stderr, flush=True)
