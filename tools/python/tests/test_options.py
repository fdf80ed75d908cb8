"""The costly options: bytecode counts and the heap; and the flight recorder and the trace."""

import collections
import dis
import gc
import itertools
import sys
import textwrap
import tracemalloc
from collections.abc import Callable
from types import CodeType

import opscope
import pytest
from support import by, fib, in_threads, misuses, python, short, watermark


def odd_sum(n: int) -> int:
    total = 0
    for number in range(n):
        if number % 4:
            total += number
    return total


def sites(profile: opscope.Profile, code: CodeType) -> list[dict[str, object]]:
    name = code.co_qualname.replace("TextWrapper.", "TextWrapper>>")
    return sorted(
        (row for row in profile.rows("sites") if row["function"] == name), key=lambda row: row["pc"]
    )


def counted_in_python(code: CodeType, run: Callable[[], object]) -> collections.Counter[int]:
    counts: collections.Counter[int] = collections.Counter()
    monitoring, events = sys.monitoring, sys.monitoring.events
    monitoring.use_tool_id(1, "model")
    for event in (events.INSTRUCTION, events.PY_START):
        monitoring.register_callback(1, event, lambda _, offset: counts.update([offset // 2]))
    monitoring.set_local_events(1, code, events.INSTRUCTION | events.PY_START)
    run()
    monitoring.set_local_events(1, code, 0)
    monitoring.free_tool_id(1)
    return counts


def test_instructions_and_counts_agree_with_dis_and_with_a_plain_model() -> None:
    # It is long enough to have EXTENDED_ARG and every form of location.
    code = textwrap.TextWrapper._wrap_chunks.__code__

    def run() -> None:
        textwrap.wrap("some words of various length " * 50, 17, max_lines=40)

    counts = counted_in_python(code, run)
    with opscope.profile("count", bytecodes=True) as profile:
        run()
    found = [
        (row["pc"], row["opcode"], row["line"], row["column"], row["count"]) for row in sites(profile, code)
    ]
    expected = [
        (pc := it.offset // 2, it.opname, line, None if column is None else column + 1, counts[pc])
        for it in dis.get_instructions(code)
        for line, _, column, _ in [it.positions]
    ]
    assert found == expected
    assert misuses(profile) == 0


def test_branches_and_loops_are_counted() -> None:
    with opscope.profile("count", bytecodes=True) as profile:
        odd_sum(100)
    branches = by("opcode", [row for row in profile.rows("edges") if row["function"] == "odd_sum"])
    assert (branches["FOR_ITER"]["taken"], branches["FOR_ITER"]["not_taken"]) == (1, 100)
    test = next(row for opcode, row in branches.items() if opcode.startswith("POP_JUMP"))
    assert sorted([test["taken"], test["not_taken"]]) == [25, 75]
    pairs = {(row["first"], row["second"]): row["count"] for row in profile.rows("pairs")}
    assert pairs["FOR_ITER", "STORE_FAST"] == 100


def test_a_generator_that_was_begun_is_counted_from_its_first_instruction() -> None:
    def twice() -> object:
        yield
        yield

    with opscope.profile("count", bytecodes=True) as profile:
        list(twice())
    counts = collections.Counter()
    for row in sites(profile, twice.__code__):
        counts[row["opcode"]] += row["count"]
    assert (counts["RETURN_GENERATOR"], counts["YIELD_VALUE"]) == (1, 2)
    assert counts["RESUME"] == sum(it.opname == "RESUME" for it in dis.get_instructions(twice))


def test_a_spike_shorter_than_one_interval_is_the_heaps_exact_peak() -> None:
    def spike() -> None:
        bytes(50_000_000)

    with opscope.profile("count", heap=True, rate=1) as profile:
        in_threads(first=spike)
        in_threads(second=spike)
    peak = watermark(profile, "heap")
    # The two threads' peaks do not add up. Starting a thread takes a few kilobytes.
    assert 50_000_000 < peak["peak"] < 50_200_000
    assert (peak["accuracy"], peak["thread"], short(peak["stack"])) == ("exact", None, "spike")
    assert peak["current"] < 200_000
    assert by("name", profile.rows("counters"))["bytes allocated"]["count"] > 100_000_000


def test_the_heap_agrees_with_tracemalloc_whichever_stops_first() -> None:
    gc.collect()
    # Each round finds the allocator as the one before has left it.
    for tracemalloc_stops_first in [False, False, True]:
        with opscope.profile("count", heap=True) as profile:
            tracemalloc.start()
            kept = [str(number) * 10 for number in range(50_000)]
            _, peak = tracemalloc.get_traced_memory()
            if tracemalloc_stops_first:
                tracemalloc.stop()
        tracemalloc.stop()
        del kept
        assert watermark(profile, "heap")["peak"] == pytest.approx(peak, rel=0.01)


def test_the_flight_recorder_keeps_the_last_bytecodes() -> None:
    with opscope.profile(history=256) as profile:
        fib(12)
        odd_sum(1)
    ran = [short(row["function"]) for row in profile.rows("history") if row["opcode"]]
    assert [name for name, _ in itertools.groupby(ran) if not name.startswith("test_")] == ["fib", "odd_sum"]


def test_a_trace_has_every_bytecode() -> None:
    with opscope.profile("trace", output="run.opscope") as profile:
        odd_sum(10)
    trace = python("-m", "opscope", "report", "--view=trace", "--format=csv", "run.opscope").stdout
    steps = [line for line in trace.splitlines() if "odd_sum" in line and "FOR_ITER" in line]
    assert len(steps) == by("opcode", sites(profile, odd_sum.__code__))["FOR_ITER"]["count"] == 11
