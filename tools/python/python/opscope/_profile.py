"""The public classes and functions."""

from __future__ import annotations

import atexit
import os
import threading

from . import _children, _fork_warning, _native
from ._hooks import THREAD_START, Hooks
from ._native import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, Self

type StrPath = str | os.PathLike[str]


class Profile:
    """What was measured, as views and exports."""

    def __init__(self, data: _native.Data) -> None:
        self._result = data

    def _data(self) -> _native.Data:
        return self._result

    def rows(self, view: str = "functions") -> list[dict[str, Any]]:
        """The rows of one of `VIEWS`, with the keys of its CSV header. An absent figure is `None`.

        Raises `ValueError` if the profile lacks what the view is made from.
        """
        text = self._data().rows(view)
        import json

        rows: list[dict[str, Any]] = json.loads(text)
        return rows

    def text(self, view: str | None = None) -> str:
        """One of `VIEWS` as a table for people; without one, the summary."""
        return self._data().text(view)

    def save(self, path: StrPath) -> None:
        """Writes a profile file. It replaces only an empty file or another profile."""
        self._data().save(path)

    def export(self, format: str, path: StrPath) -> list[str]:
        """Writes one of `FORMATS`, and returns notes on anything that it left out."""
        return self._data().export(format, path)


class Profiler(Profile):
    """Profiles every thread from `start` to `stop`, or in a `with` block. Make one with `profile`.

    While it runs, its views show the totals so far.
    """

    def __init__(self, settings: Settings, target: dict[str, str] | None = None) -> None:
        """`target` has the `script` of a whole program or the `child_name` of a child process."""
        self._settings, self._target = settings, target
        self._lock = threading.RLock()
        self._running: tuple[_native.Recording, Hooks] | None = None

    def _data(self) -> _native.Data:
        with self._lock:
            if self._running:
                return self._running[0].snapshot()
        if not hasattr(self, "_result"):
            raise RuntimeError("the profiler has not run: use it in a with block, or call start()")
        return self._result

    def start(self) -> Self:
        """Raises `RuntimeError` if a profiler is running, and `OSError` if the output cannot be written."""
        names = {thread.native_id: thread.name for thread in threading.enumerate() if thread.native_id}
        with self._lock:
            if self._running or _current.setdefault("profiler", self) is not self:
                raise RuntimeError("an opscope profiler is already running in this process")
            hooks = None
            try:
                hooks = Hooks(self._settings)
                directory = os.path.join(os.path.dirname(__file__), "")
                recording = _native.Recording(self._settings, self._target, directory, THREAD_START, names)
                self._running = recording, hooks
            except BaseException:
                if hooks:
                    hooks.remove()
                _current.clear()
                raise
            _children.follow(recording.get_child_settings(self._settings))
            hooks.install()
        return self

    def stop(self) -> None:
        """Does nothing unless it runs. If the output could not be written, it raises `OSError` but keeps
        the result."""
        with self._lock:
            if self._running:
                _children.follow(None)
                self._finish()

    def _finish(self) -> None:
        assert self._running
        (recording, hooks), self._running = self._running, None
        # Ctrl-C may come at any line, and must leave neither the file unfinished nor the place taken.
        try:
            hooks.remove()
        finally:
            try:
                self._result, error = recording.finish(reports=self._target is not None)
            finally:
                _current.clear()
                _fork_warning.restore()
        if error:
            raise error

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()


def profile(
    level: Literal["off", "sample", "count", "time", "trace"] = "sample",
    *,
    rate: int = 1000,
    output: StrPath | None = None,
    bytecodes: bool = False,
    heap: bool = False,
    history: int = 0,
    labels: dict[str, str] | None = None,
) -> Profiler:
    """Makes a profiler for all threads of this process.

    Args:
        level: `sample` gives wall and CPU time by function, line and opcode; `count` adds every call and
            call edge; `time` adds every call's duration; `trace` writes every bytecode to the output.
        rate: samples a second.
        output: a file to append to while the program runs. With one, each child of `multiprocessing`
            writes a file of its own beside it.
        bytecodes: also count every bytecode and branch. This is costly.
        heap: also keep the exact peak of the heap, and where memory was allocated. This is costly.
        history: keep each thread's last so many bytecodes. This is as costly as counting them.
        labels: what tells this run from others after a merge.
    """
    return Profiler(Settings(level, rate, output, bytecodes, heap, history, dict(labels or {})))


def read(path: StrPath, *more: StrPath) -> Profile:
    """Reads a profile of any host, or the sum of several. Raises `OSError` for a file that is not one."""
    return Profile(_native.Data.read(path, list(more)))


# A dictionary, because `setdefault` lets just one of two threads start.
_current: dict[str, Profiler] = {}


def _stop_at_exit() -> None:
    if profiler := _current.get("profiler"):
        profiler.stop()


def _before_fork() -> None:
    if _current:
        _fork_warning.discount_own_threads()


def _in_child() -> None:
    if (profiler := _current.pop("profiler", None)) is not None:
        profiler._lock = threading.RLock()
        if profiler._running:
            profiler._finish()


atexit.register(_stop_at_exit)
os.register_at_fork(before=_before_fork, after_in_child=_in_child)
