"""Every thread is seen, however and whenever it starts."""

import _thread
import ctypes
import os
import sys
import threading
import time

import opscope
import pytest
from support import (
    FREE_THREADED,
    LEVELS,
    by,
    edges,
    every_level,
    fib,
    functions,
    in_threads,
    resident_bytes,
    sizes,
    spin,
    stacks,
)


@every_level
def test_threads_from_before_and_after_the_start(level: str) -> None:
    go = threading.Event()

    def early() -> None:
        go.wait()
        spin(0.1)

    def idle() -> None:
        gate.acquire()

    gate = threading.Lock()
    gate.acquire()
    before = [threading.Thread(target=early, name="early"), threading.Thread(target=idle, name="idle")]
    for thread in before:
        thread.start()
    with opscope.profile(level) as profile:
        go.set()
        in_threads(late=lambda: spin(0.1))
        before[0].join()
    gate.release()
    before[1].join()
    threads = by("thread", profile.rows("threads"))
    assert threads.keys() == {"MainThread", "early", "idle", "late"}
    assert min(threads["early"]["cpu_ns"], threads["late"]["cpu_ns"]) >= 0.1e9
    assert functions(profile)["idle"]["total_ns"] > 0.08e9


@every_level
def test_threads_that_threading_does_not_know(level: str) -> None:
    done, libc, handle = threading.Event(), ctypes.CDLL(None), ctypes.c_ulong()

    def raw() -> None:
        spin(0.5)
        done.set()

    def foreign(_: object) -> None:
        spin(0.5)

    entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(foreign)
    with opscope.profile(level) as profile:
        _thread.start_new_thread(raw, ())
        assert libc.pthread_create(ctypes.byref(handle), None, entry, None) == 0
        done.wait()
        libc.pthread_join(handle, None)
    rows = functions(profile)
    assert min(rows["raw"]["total_cpu_ns"], rows["foreign"]["total_cpu_ns"]) > 0.3e9


def test_256_threads_at_once() -> None:
    barrier = threading.Barrier(256)
    with opscope.profile("count") as profile:
        in_threads(**{f"worker {number}": lambda: (barrier.wait(), fib(5)) for number in range(256)})
    assert len(profile.rows("threads")) == 257
    assert functions(profile)["fib"]["calls"] == 256 * 15


def test_among_256_idle_threads_one_that_wakes_keeps_its_time() -> None:
    gate, bell = threading.Event(), threading.Event()

    def worker() -> None:
        bell.wait()
        spin(0.3)

    def ring() -> None:
        time.sleep(0.3)
        bell.set()

    idlers = [threading.Thread(target=gate.wait, name="idler") for _ in range(256)]
    for idler in idlers:
        idler.start()
    with opscope.profile() as profile:
        start = time.monotonic_ns()
        in_threads(worker=worker, ringer=ring)
        passed = time.monotonic_ns() - start
    gate.set()
    for idler in idlers:
        idler.join()
    assert functions(profile)["spin"]["total_cpu_ns"] == pytest.approx(0.3e9, rel=0.05)
    assert stacks(profile, below="Thread>>run")["Event>>wait"]["total_ns"] > 256 * passed


@pytest.mark.parametrize("level", ["sample", "count"])
@sizes("count", 2000, 10_000)
def test_short_lived_threads_are_all_seen_and_their_rings_reclaimed(level: str, count: int) -> None:
    with opscope.profile(level) as profile:
        before = resident_bytes()
        for batch in range(count // 50):
            in_threads(**{f"brief {batch} {number}": lambda: fib(1) for number in range(50)})
        grown = resident_bytes() - before
    assert len(profile.rows("threads")) == count + 1
    assert level == "sample" or edges(profile, "fib") == {"<lambda>>fib": count}
    # Each one's ring alone takes 256 KiB.
    assert grown < 100e6 + count * 30e3


@sizes("rounds", 100, 1000)
def test_starting_and_stopping_again_and_again_under_live_workers(rounds: int) -> None:
    done, results = threading.Event(), set()

    def work() -> None:
        while not done.wait(0.001):
            results.add(fib(10))

    # A failure must not keep the process alive.
    workers = [threading.Thread(target=work, daemon=True) for _ in range(2)]
    for worker in workers:
        worker.start()
    tasks, files = len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))
    for round in range(rounds):
        with opscope.profile(LEVELS[round % 3], heap=round % 30 == 1) as profile:
            fib(3)
    assert profile.rows("threads")
    del profile
    time.sleep(0.1)
    assert len(os.listdir("/proc/self/task")) <= tasks
    assert len(os.listdir("/proc/self/fd")) <= files
    done.set()
    for worker in workers:
        worker.join()
    assert results == {55}


def test_snapshots_against_busy_threads_only_grow() -> None:
    seen = []
    with opscope.profile("count") as profile:
        worker = threading.Thread(target=lambda: [fib(20) for _ in range(100)])
        worker.start()
        while worker.is_alive():
            seen.append(functions(profile).get("fib", {}).get("calls") or 0)
        worker.join()
    assert seen == sorted(seen)
    assert functions(profile)["fib"]["calls"] == 100 * 21_891


def test_the_gil_stays_as_it_was() -> None:
    with opscope.profile("count"):
        assert getattr(sys, "_is_gil_enabled", lambda: True)() != FREE_THREADED
