"""Sampled time goes where it was spent.

Shares are of CPU time, which other processes do not disturb. With 20,000 stacks, a share of 75% has a
standard error of 0.3 points, so the margin of 2 points is more than six of those.
"""

import ctypes
import gc
import os
import re
import threading
import time

import opscope
import pytest
from support import FREE_THREADED, by, every_level, functions, in_threads, repeat, spin, stacks


def share(profile: opscope.Profile, part: str, other: str) -> float:
    rows = functions(profile)
    return rows[part]["total_cpu_ns"] / (rows[part]["total_cpu_ns"] + rows[other]["total_cpu_ns"])


@pytest.mark.parametrize("calls_get", [0.75, 0.25])
def test_many_tiny_calls_against_one_long_loop(calls_get: float) -> None:
    def tiny() -> None: ...
    def calls() -> None:
        for _ in range(10_000):
            tiny()

    def loop() -> None:
        for _ in range(20_000):
            pass

    spent = {calls: 0.0, loop: 0.0}

    def split() -> None:
        behind = calls if spent[calls] <= calls_get * sum(spent.values()) else loop
        start = time.thread_time()
        behind()
        spent[behind] += time.thread_time() - start

    assert share(repeat(split, until_looks=20_000), "calls", "loop") == pytest.approx(calls_get, abs=0.02)


def test_a_callers_loops_are_not_charged_to_its_callee() -> None:
    def callee() -> None: ...
    def caller() -> None:
        for _ in range(5000):
            pass
        callee()
        for _ in range(5000):
            pass

    rows = functions(repeat(caller, until_looks=3000))
    assert rows["caller"]["self_cpu_ns"] > 0.98 * rows["caller"]["total_cpu_ns"]


def test_work_whose_period_is_the_sampling_interval() -> None:
    # It also divides the kernel's tick, at which a busy machine runs other processes.
    period = 250_000

    def three_quarters() -> None:
        while time.monotonic_ns() % period < period * 3 // 4:
            pass

    def one_quarter() -> None:
        while time.monotonic_ns() % period >= period * 3 // 4:
            pass

    profile = repeat(lambda: (three_quarters(), one_quarter()), until_looks=20_000, rate=10**9 // period)
    assert share(profile, "three_quarters", "one_quarter") == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("rate", [100, 1000, 10_000])
def test_times_do_not_depend_on_the_rate_with_more_threads_than_cores(rate: int) -> None:
    count = min(os.cpu_count() or 1, 4) + 2
    with opscope.profile(rate=rate) as profile:
        in_threads(**{f"spinner {index}": lambda: spin(0.3) for index in range(count)})
    assert functions(profile)["spin"]["total_cpu_ns"] == pytest.approx(count * 0.3e9, rel=0.1)


@every_level
def test_a_blocked_call_has_its_own_stack_and_says_what_it_waits_for(level: str) -> None:
    lock, (reader, writer) = threading.Lock(), os.pipe()

    def on_lock() -> None:
        lock.acquire()

    def on_pipe() -> None:
        os.read(reader, 1)

    def asleep() -> None:
        time.sleep(0.6)
        lock.release()
        os.write(writer, b".")

    lock.acquire()
    with opscope.profile(level) as profile:
        in_threads(a=on_lock, b=on_pipe, c=asleep)
    os.close(reader), os.close(writer)
    rows, phases = functions(profile), by("phase", profile.rows("phases"))
    for name, phase in [("on_lock", "lock wait"), ("on_pipe", "I/O wait"), ("asleep", "sleep")]:
        assert rows[name]["self_ns"] > 0.45e9
        assert rows[name]["self_cpu_ns"] < 0.01e9
        assert phases[phase]["self_ns"] > 0.45e9
    assert any("os.read(reader, 1)" in row["source"] for row in profile.rows("lines")[:4])


def test_short_bursts_between_sleeps_keep_their_cpu_time() -> None:
    def nap() -> None:
        time.sleep(0.005)

    with opscope.profile() as profile:
        for _ in range(100):
            spin(0.005)
            nap()
    # Wall time is split evenly. Falling asleep and waking take some CPU time too.
    assert share(profile, "spin", "nap") > 0.9


@pytest.mark.parametrize("sleep", [0.0024, 0.00025])
def test_bursts_as_short_as_the_interval_are_sampled_throughout(sleep: float) -> None:
    def busy(nanoseconds: int) -> None:
        last = time.monotonic_ns() + nanoseconds
        while time.monotonic_ns() < last:
            pass

    def first() -> None:
        busy(1_200_000)

    def second() -> None:
        busy(400_000)

    with opscope.profile() as profile:
        for _ in range(1500):
            first(), second(), time.sleep(sleep)
    # The standard error is 1 point, and bursts can be 5 points off. Missing their ends adds 18.
    assert share(profile, "first", "second") == pytest.approx(0.75, abs=0.12)


def test_waiting_for_the_gil_shows_as_such_where_there_is_one() -> None:
    with opscope.profile() as profile:
        in_threads(a=lambda: spin(0.4), b=lambda: spin(0.4))
    waited = by("phase", profile.rows("phases")).get("GIL wait", {"self_ns": 0})["self_ns"]
    assert waited == 0 if FREE_THREADED else waited > 0.2e9


def test_a_slow_native_call_is_charged_to_its_caller() -> None:
    def computes() -> None:
        re.match(r"(a+)+b", "a" * 22)

    def blocks_without_letting_go() -> None:
        ctypes.PyDLL(None).usleep(300_000)

    with opscope.profile() as profile:
        start = time.thread_time_ns()
        computes()
        spent = time.thread_time_ns() - start
        blocks_without_letting_go()
    rows = functions(profile)
    assert rows["computes"]["total_cpu_ns"] == pytest.approx(spent, rel=0.2)
    assert rows["blocks_without_letting_go"]["self_ns"] > 0.25e9


@every_level
def test_lines_and_specialised_opcodes(level: str) -> None:
    def multiply() -> None:
        x = 1.0
        for _ in range(10_000):
            x = x * 1.0 * 1.0 * 1.0 * 1.0 * 1.0 * 1.0 * 1.0 * 1.0 * 1.0 * 1.0 * 1.0 * 1.0

    profile = repeat(multiply, until_looks=2000, level=level)
    hottest = max(profile.rows("lines"), key=lambda row: row["self_cpu_ns"])
    assert (hottest["file"], hottest["line"]) == (__file__, multiply.__code__.co_firstlineno + 3)
    opcodes = by("opcode", profile.rows("opcodes"))
    assert opcodes["BINARY_OP_MULTIPLY_FLOAT"]["samples"] > 100
    assert not [name for name in opcodes if "INSTRUMENTED" in name or name == "CACHE"]


@every_level
def test_collections_are_a_phase(level: str) -> None:
    def collect() -> None:
        for _ in range(10):
            gc.collect()

    kept = [[] for _ in range(300_000)]
    with opscope.profile(level) as profile:
        collect()
    phase = by("phase", profile.rows("phases"))["gc"]
    assert phase["entries"] >= 10
    assert (
        phase["self_ns"] > 0.7 * stacks(profile, below="test_collections_are_a_phase")["collect"]["total_ns"]
    )
    del kept
