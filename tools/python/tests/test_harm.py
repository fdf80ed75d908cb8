"""The program behaves as it does without the profiler."""

import cProfile
import ctypes
import gc
import pstats
import signal
import sys

import opscope
import pytest
from support import LEVELS, every_level, fib, functions, python, record, script, spin


@every_level
def test_no_blocking_call_is_interrupted(level: str) -> None:
    # Unlike Python's own, these calls are not tried again after a signal.
    libc = ctypes.CDLL(None)
    with opscope.profile(level, rate=20_000):
        results = {(fib(12), libc.usleep(100), libc.poll(None, 0, 1)) for _ in range(300)}
    assert results == {(144, 0, 0)}


@every_level
def test_the_programs_signals_and_timers_are_its_own(level: str) -> None:
    def handlers() -> str:
        with open("/proc/thread-self/status") as status:
            return "".join(line for line in status if line.startswith(("SigCgt", "SigBlk", "SigIgn")))

    ticks = []
    old = signal.signal(signal.SIGPROF, lambda *_: ticks.append(1))
    with opscope.profile():
        pass  # The C library takes a signal of its own when the first thread starts.
    before = handlers()
    with opscope.profile(level) as profile:
        assert handlers() == before
        signal.setitimer(signal.ITIMER_PROF, 0.05)
        spin(0.2)
    signal.signal(signal.SIGPROF, old)
    assert ticks == [1]
    assert functions(profile)["spin"]["total_cpu_ns"] > 0.15e9


def test_a_blocked_signal_waits_for_the_program() -> None:
    done, _ = record("""
        import os, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        sum(range(3_000_000))
        os.kill(os.getpid(), signal.SIGUSR1)
        print(signal.sigwait([signal.SIGUSR1]).name)
    """)
    assert (done.returncode, done.stdout) == (0, "SIGUSR1\n")


@every_level
def test_the_programs_own_profiler_and_tracer_still_work(level: str) -> None:
    lines = []

    def tracer(frame: object, event: str, _: object) -> object:
        lines.extend([frame.f_lineno] if event == "line" and frame.f_code is fib.__code__ else [])
        return tracer

    with opscope.profile(level) as profile:
        with cProfile.Profile() as theirs:
            fib(10)
        sys.settrace(tracer)
        fib(10)
        sys.settrace(None)
    assert [row[1] for key, row in pstats.Stats(theirs).stats.items() if key[2] == "fib"] == [177]
    assert len(lines) == 177
    assert level == "sample" or functions(profile)["fib"]["calls"] == 2 * 177


def test_nothing_is_left_behind() -> None:
    def hooks() -> object:
        return [sys.monitoring.get_tool(tool) for tool in range(6)], gc.callbacks.copy(), sys.getprofile()

    before = hooks()
    with opscope.profile("time", bytecodes=True, heap=True):
        assert hooks() != before
    with pytest.raises(OSError, match="nowhere"):
        opscope.profile("count", output="nowhere/run.opscope").start()
    assert hooks() == before


def test_the_guest_finishes_at_the_highest_rate() -> None:
    def deep(n: int) -> None:
        deep(n - 1) if n else spin(0.3)

    with opscope.profile(rate=100_000) as profile:
        deep(500)
    assert functions(profile)["spin"]["total_cpu_ns"] == pytest.approx(0.3e9, rel=0.2)


def test_a_profiler_that_is_never_stopped_finishes_at_exit() -> None:
    done = python(
        script("""
        import opscope, threading
        def forever():
            while True: (lambda: None)()
        threading.Thread(target=forever, daemon=True).start()
        opscope.profile("count", output="run.opscope", heap=True).start()
    """)
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert opscope.read("run.opscope").rows("runs")[0]["state"] == "finished"


def test_a_disk_that_fills_up_is_reported_after_the_program_has_finished() -> None:
    done, _ = record("""
        import resource, time
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
        time.sleep(0.7)
        print("finished")
    """)
    assert (done.returncode, done.stdout) == (0, "finished\n")
    assert "run.opscope" in done.stderr
    assert "File too large" in done.stderr


def test_a_real_librarys_tests_give_the_same_results_at_each_level() -> None:
    def outcomes(*before: str) -> list[str]:
        done = python(*before, "-m", "pytest", "-p", "no:cacheprovider", "-v", "--pyargs", "toolz")
        words = [line.split() for line in done.stdout.splitlines() if "::" in line]
        return [str(done.returncode), *(" ".join(line[:2]) for line in words)]

    plain = outcomes()
    assert sum(outcome.endswith("PASSED") for outcome in plain) > 100
    for level in LEVELS:
        assert outcomes("-m", "opscope", "--level", level, "-o", f"{level}.opscope") == plain
        assert any("toolz" in (row["file"] or "") for row in opscope.read(f"{level}.opscope").rows())
