"""The corners of CPython: stacks that change without events, events without frames, and its end."""

import contextlib
import ctypes
import signal
import sys
import time
import types

import greenlet
import opscope
import pytest
from support import edges, every_level, exact_levels, functions, misuses, python, record, script


def leaf() -> None: ...


@exact_levels
def test_each_greenlet_has_its_own_callers(level: str) -> None:
    def red() -> None:
        for _ in range(100):
            other.switch()
            leaf()

    def tan() -> None:
        while True:
            first.switch()
            leaf()
            leaf()

    first, other = greenlet.greenlet(red), greenlet.greenlet(tan)
    with opscope.profile(level) as profile:
        first.switch()
        leaf()
    ours = "test_each_greenlet_has_its_own_callers>leaf"
    assert edges(profile, "leaf") == {"red>leaf": 100, "tan>leaf": 198, ours: 1}
    assert misuses(profile) == 0


@every_level
def test_time_goes_to_the_greenlet_that_runs(level: str) -> None:
    def wait(other: greenlet.greenlet) -> None:
        other.switch()

    def busy() -> None:
        for _ in range(10):
            wait(second)
            sum(range(1_000_000))

    def idle() -> None:
        while True:
            wait(first)

    first, second = greenlet.greenlet(busy), greenlet.greenlet(idle)
    with opscope.profile(level) as profile:
        first.switch()
    rows = functions(profile)
    assert rows.get("idle", {"total_cpu_ns": 0})["total_cpu_ns"] < 0.1 * rows["busy"]["total_cpu_ns"]


@pytest.mark.parametrize("event", ["PY_START", "PY_RETURN"])
@pytest.mark.parametrize("tool", [1, 5], ids=["called after ours", "called before ours"])
def test_an_error_in_another_tools_callback_disturbs_no_open_call(tool: int, event: str) -> None:
    def down(n: int) -> None:
        if n:
            with contextlib.suppress(KeyError):
                down(n - 1)
            leaf()

    def fail_at_the_bottom(*_: object) -> None:
        if sys._getframe(1).f_locals["n"] == 0:
            raise KeyError

    def main() -> None:
        time.sleep(0.1)
        down(3)

    monitoring, number = sys.monitoring, getattr(sys.monitoring.events, event)
    monitoring.use_tool_id(tool, "failing")
    monitoring.register_callback(tool, number, fail_at_the_bottom)
    monitoring.set_local_events(tool, down.__code__, number)
    try:
        with opscope.profile("time") as profile:
            main()
    finally:
        monitoring.set_local_events(tool, down.__code__, 0)
        monitoring.register_callback(tool, number, None)
        monitoring.free_tool_id(tool)
    assert edges(profile, "leaf") == {"down>leaf": 3}
    assert functions(profile)["main"]["max_ns"] > 0.09e9
    assert misuses(profile) == 0


def test_an_event_without_a_frame_is_no_call() -> None:
    """Cython raises such events. Here they come from calling the callbacks directly."""

    class Compiled:
        def method(self) -> None: ...

    events = sys.monitoring.events
    with opscope.profile("count") as profile:
        start, end = (
            sys.monitoring.register_callback(4, event, None) for event in (events.PY_START, events.PY_RETURN)
        )
        sys.monitoring.register_callback(4, events.PY_START, start)
        sys.monitoring.register_callback(4, events.PY_RETURN, end)
        leaf()
        for code in (Compiled.method.__code__, leaf.__code__, types.SimpleNamespace(), None):
            start(code, 0)
            leaf()
            end(code, 0, None)
            end(code, 0, None)
        start()
    assert edges(profile, "leaf", "Compiled>>method") == {"test_an_event_without_a_frame_is_no_call>leaf": 5}
    assert misuses(profile) == 0


@pytest.mark.parametrize("options", [["--level=sample"], ["--level=count", "--heap"]])
def test_a_subinterpreter_runs_as_usual_and_is_charged_to_its_caller(options: list[str]) -> None:
    done, profile = record(
        """
        import _testcapi, time
        def enter():
            _testcapi.run_in_subinterp("import sys; sum(range(2_000_000)); print(sys.path, flush=True)")
        start = time.thread_time_ns()
        enter()
        open("spent", "w").write(str(time.thread_time_ns() - start))
        """,
        *options,
    )
    with open("spent") as spent:
        assert functions(profile)["enter"]["total_cpu_ns"] > 0.7 * int(spent.read())
    assert (done.returncode, done.stdout, done.stderr) == (0, python("guest.py").stdout, "")


def test_python_code_in_a_threads_destructors_is_harmless() -> None:
    libc, key, thread, ran = ctypes.CDLL(None), ctypes.c_uint(), ctypes.c_ulong(), []
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    destructor = callback(lambda _: ran.append(leaf()))
    entry = callback(lambda _: (libc.pthread_setspecific(key, ctypes.c_void_p(1)), None)[1])
    assert libc.pthread_key_create(ctypes.byref(key), destructor) == 0
    with opscope.profile("count", heap=True) as profile:
        for _ in range(20):
            assert libc.pthread_create(ctypes.byref(thread), None, entry, None) == 0
            libc.pthread_join(thread, None)
    libc.pthread_key_delete(key)
    assert (len(ran), misuses(profile)) == (20, 0)


def test_a_profiler_that_outlives_the_interpreter_harms_nothing_and_finishes_its_file() -> None:
    done = python(
        script("""
        import atexit, ctypes
        libc = ctypes.CDLL(None)
        # After finalization, the process lingers for 0.1 s.
        libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(100_000), None)
        def late():
            profiler = opscope.profile("count", output="run.opscope").start()
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(profiler))
        atexit.register(late)
        import opscope
    """)
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert opscope.read("run.opscope").rows("runs")[0]["state"] == "finished"


def test_an_exit_from_c_keeps_its_status_and_finishes_the_file() -> None:
    done, profile = record("import ctypes\ndef f(): ctypes.CDLL(None).exit(3)\nf()", "--level=count")
    assert (done.returncode, done.stderr) == (3, "")
    assert (profile.rows("runs")[0]["state"], functions(profile)["f"]["calls"]) == ("finished", 1)


def test_a_signal_handler_and_a_finalizer_stand_on_the_code_that_they_interrupt() -> None:
    class Mortal:
        def __del__(self) -> None:
            leaf()

    def main() -> None:
        Mortal()
        signal.raise_signal(signal.SIGUSR1)
        leaf()

    old = signal.signal(signal.SIGUSR1, lambda *_: leaf())
    with opscope.profile("count") as profile:
        main()
    signal.signal(signal.SIGUSR1, old)
    assert edges(profile, "Mortal>>__del__", "<lambda>") == {"main>Mortal>>__del__": 1, "main><lambda>": 1}
    assert edges(profile, "leaf") == {"Mortal>>__del__>leaf": 1, "<lambda>>leaf": 1, "main>leaf": 1}
