"""Connects the native callbacks to the interpreter's events."""

import gc
import sys
import threading

from . import _native
from ._native import Settings

THREAD_START = threading.Thread._bootstrap.__code__  # type: ignore[attr-defined]
# A thread that is older than the profiler announces itself here, so that its record ends when it does.
_THREAD_END = threading.Thread._delete.__code__  # type: ignore[attr-defined]

# The ids that no kind of tool has a claim on. The profiler's own stays free for cProfile.
_TOOLS = (4, 3)


def handlers(settings: Settings) -> dict[int, str]:
    """The name of the native handler of each event that these settings need."""
    events = sys.monitoring.events
    if not settings.needs_calls:
        return {events.PY_START: "thread"}
    calls = {events.PY_START: "start", events.PY_RESUME: "resume", events.PY_THROW: "resume"}
    exits = dict.fromkeys([events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND], "exit")
    # RESUME raises the event of the call, and none as an instruction.
    steps = {
        events.PY_START: "start and step",
        events.PY_RESUME: "resume and step",
        events.INSTRUCTION: "step",
    }
    return calls | exits | (steps if settings.bytecodes else {})


class Hooks:
    """A tool id of `sys.monitoring`, reserved from creation until `remove`."""

    def __init__(self, settings: Settings) -> None:
        free = [tool for tool in _TOOLS if sys.monitoring.get_tool(tool) is None]
        if not free:
            raise RuntimeError(f"other tools have taken the sys.monitoring ids {_TOOLS[1]} and {_TOOLS[0]}")
        self._tool, self._everywhere, self._handlers = free[0], settings.needs_calls, handlers(settings)
        sys.monitoring.use_tool_id(self._tool, "opscope")

    def install(self) -> None:
        gc.callbacks.append(_native.on_collection)
        for event, handler in self._handlers.items():
            sys.monitoring.register_callback(self._tool, event, _native.callback(handler))
        self._listen(sum(self._handlers))

    def remove(self) -> None:
        self._listen(sys.monitoring.events.NO_EVENTS)
        for event in self._handlers:
            sys.monitoring.register_callback(self._tool, event, None)
        sys.monitoring.free_tool_id(self._tool)
        if _native.on_collection in gc.callbacks:
            gc.callbacks.remove(_native.on_collection)

    def _listen(self, events: int) -> None:
        if self._everywhere:
            sys.monitoring.set_events(self._tool, events)
        else:
            for code in (THREAD_START, _THREAD_END):
                sys.monitoring.set_local_events(self._tool, code, events)
