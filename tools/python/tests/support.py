"""Ways to run guests, and to ask a profile simple questions."""

import os
import subprocess
import sys
import textwrap
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import opscope
import pytest

type Row = dict[str, Any]

LEVELS = ["sample", "count", "time"]
FREE_THREADED = "t" in sys.abiflags

every_level = pytest.mark.parametrize("level", LEVELS)
exact_levels = pytest.mark.parametrize("level", ["count", "time"])


def sizes(name: str, usual: int, soak: int) -> pytest.MarkDecorator:
    """Runs a test at one size by default, and at a greater one among the soak tests."""
    return pytest.mark.parametrize(name, [usual, pytest.param(soak, marks=pytest.mark.soak)])


def python(*arguments: str | Path, **options: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


def script(text: str, name: str = "guest.py") -> Path:
    """Writes a program to the working directory, which is each test's own."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def record(text: str, *options: str) -> tuple[subprocess.CompletedProcess[str], opscope.Profile]:
    done = python("-m", "opscope", "-q", "-o", "run.opscope", *options, script(text))
    return done, opscope.read("run.opscope")


def in_threads(**guests: Callable[[], object]) -> None:
    """Runs each guest on a thread of that name, all at once."""
    threads = [threading.Thread(target=guest, name=name) for name, guest in guests.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def looks(profile: opscope.Profile) -> int:
    """How many stacks were really read. A tick that finds a thread still standing reads none."""
    return sum(row["merged"] for row in profile.rows("threads"))


def repeat(
    *guests: Callable[[], object], until_looks: int, rate: int = 10_000, **options: object
) -> opscope.Profiler:
    """Calls each guest over and over on a thread of its own, for however long a busy machine needs."""
    done = threading.Event()

    def again(guest: Callable[[], object]) -> None:
        while not done.is_set():
            guest()

    threads = [threading.Thread(target=again, args=[guest]) for guest in guests]
    with opscope.profile(rate=rate, **options) as profile:
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + 240
        while looks(profile) < until_looks and time.monotonic() < deadline:
            time.sleep(0.2)
        done.set()
        for thread in threads:
            thread.join()
    assert looks(profile) >= until_looks
    return profile


def short(name: str) -> str:
    return name.rpartition(".")[2]


def stacks(profile: opscope.Profile, below: str | None = None) -> dict[str, Row]:
    """The nodes of the call tree by `root;...;leaf`, or only those under the function `below`."""
    found, path = {}, []
    for row in profile.rows("tree"):
        path[row["depth"] :] = [short(row["name"])]
        if below is None:
            found[";".join(path)] = row
        elif below in path[:-1]:
            found[";".join(path[path.index(below) + 1 :])] = row
    return found


def functions(profile: opscope.Profile) -> dict[str, Row]:
    return {short(row["name"]): row for row in profile.rows("functions")}


def edges(profile: opscope.Profile, *callees: str) -> dict[str, int]:
    """The calls of these functions, by `caller>callee`."""
    rows = [row for row in profile.rows("calls") if short(row["callee"]) in callees and row["count"]]
    return {f"{short(row['caller'])}>{short(row['callee'])}": row["count"] for row in rows}


def by(key: str, rows: list[Row]) -> dict[str, Row]:
    return {row[key]: row for row in rows}


def watermark(profile: opscope.Profile, name: str) -> Row:
    return max(
        (row for row in profile.rows("watermarks") if row["name"] == name), key=lambda row: row["peak"]
    )


def misuses(profile: opscope.Profile) -> int:
    return sum(row["misuses"] for row in profile.rows("threads"))


def resident_bytes() -> int:
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def spin(seconds: float) -> None:
    """Uses this much CPU time."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000):
            pass


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)
