"""One timing, in a process of its own: `measure.py TOOL WORKLOAD REPEATS` prints a `Timing` as JSON."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

import workloads


class Timing(NamedTuple):
    """In seconds. The first two are of one repeat, and leave out the profiler's start and its end."""

    wall: float
    cpu: float
    stop: float
    had_gil: bool


@contextlib.contextmanager
def empty_callbacks() -> Iterator[None]:
    """The events that `count` listens to, with native callbacks that return at once."""
    from opscope import _hooks, _native

    events = _hooks.handlers(_native.Settings.parse(["--level=count"])[0])
    sys.monitoring.use_tool_id(4, "empty")
    for event in events:
        sys.monitoring.register_callback(4, event, _native.callback("nothing"))
    sys.monitoring.set_events(4, sum(events))
    yield


@contextlib.contextmanager
def py_spy() -> Iterator[None]:
    program = os.path.join(os.path.dirname(sys.executable), "py-spy")
    command = [program, "record", "--rate=1000", "--format=raw", "-o", os.devnull, f"--pid={os.getpid()}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as spy:
        assert "Sampling" in spy.stdout.readline(), "py-spy could not attach"
        yield
        spy.kill()


def profiler(tool: str) -> contextlib.AbstractContextManager[object]:
    match tool.split():
        case ["opscope", "heap"]:
            return __import__("opscope").profile("count", heap=True)
        case ["opscope", level]:
            return __import__("opscope").profile(level)
        case ["empty", _]:
            return empty_callbacks()
        case ["py-spy"]:
            return py_spy()
        case ["cProfile"]:
            return __import__("cProfile").Profile()
        case ["viztracer"]:
            __import__("viztracer").VizTracer(verbose=0).start()
        case ["yappi"]:
            __import__("yappi").start()
        case [name, *_] if name != "bare":
            raise ValueError(f"unknown tool: {tool}")
    return contextlib.nullcontext()


def measure(tool: str, workload: str, repeats: int) -> Timing:
    work = getattr(workloads, workload)()

    def repeat() -> None:
        for _ in range(repeats):
            work()

    threads = [threading.Thread(target=repeat) for _ in range(2)]
    with profiler(tool):
        start, start_cpu = time.perf_counter(), time.process_time()
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        end, end_cpu = time.perf_counter(), time.process_time()
    stop, had_gil = time.perf_counter() - end, getattr(sys, "_is_gil_enabled", lambda: True)()
    return Timing((end - start) / repeats, (end_cpu - start_cpu) / repeats, stop, had_gil)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))), flush=True)
    # Some tools would write a long report at exit.
    os._exit(0)
