"""Exact calls, edges, receivers and durations."""

import contextlib
import json
import pstats
import time

import opscope
from support import by, edges, exact_levels, fib, functions, in_threads, misuses, python, short, watermark


def leaf() -> None: ...


@exact_levels
def test_two_threads_have_exactly_their_own_edges(level: str) -> None:
    def a() -> None: ...
    def b() -> None: ...
    def calls_a() -> None:
        for _ in range(300_000):
            a()

    def calls_b() -> None:
        for _ in range(300_000):
            b()

    with opscope.profile(level, output="run.opscope") as profile:
        in_threads(A=calls_a, B=calls_b)
    assert misuses(profile) == 0
    for thread, name in ["Aa", "Bb"]:
        report = python(
            "-m", "opscope", "report", "--view=calls", "--format=json", "--thread", thread, "run.opscope"
        )
        ours = [
            row for row in json.loads(report.stdout) if __file__ in (row["caller_file"], row["callee_file"])
        ]
        found = {(short(row["caller"]), short(row["callee"]), row["count"]) for row in ours}
        assert found == {("Thread>>run", f"calls_{name}", 1), (f"calls_{name}", name, 300_000)}


def test_below_count_calls_are_absent_and_without_the_option_so_are_bytecodes() -> None:
    with opscope.profile() as sampled:
        time.sleep(0.05)
    with opscope.profile("count") as counted:
        time.sleep(0.05)
    assert {row["calls"] for row in sampled.rows()} == {None}
    assert {row["count"] for row in counted.rows("lines")} == {None}


@exact_levels
def test_a_resumption_is_not_a_call(level: str) -> None:
    def three() -> object:
        yield from (1, 2, 3)

    with opscope.profile(level) as profile:
        list(three())
        list(three())
    row = functions(profile)["three"]
    assert (row["calls"], row["resumptions"]) == (2, 6)


@exact_levels
def test_the_stack_is_right_after_an_error_and_after_a_throw_into_a_generator(level: str) -> None:
    def fall(n: int) -> None:
        fall(n - 1) if n else {}[0]

    def catcher() -> object:
        try:
            yield
        except KeyError:
            yield leaf()

    def delegate() -> object:
        yield from catcher()

    def endless() -> None:
        endless()

    def main() -> None:
        with contextlib.suppress(KeyError):
            fall(50)
        leaf()
        generator = delegate()
        next(generator)
        generator.throw(KeyError)
        generator.close()
        with contextlib.suppress(KeyError):
            delegate().throw(KeyError)
        with contextlib.suppress(RecursionError):
            endless()
        leaf()

    with opscope.profile(level) as profile:
        main()
    assert edges(profile, "leaf", "fall") == {
        "main>fall": 1,
        "fall>fall": 50,
        "main>leaf": 2,
        "catcher>leaf": 1,
    }
    assert misuses(profile) == 0


def test_a_generator_that_moves_to_another_thread_is_not_charged_while_suspended() -> None:
    def wanderer() -> object:
        yield leaf()
        yield leaf()

    generator = wanderer()
    with opscope.profile("time") as profile:
        in_threads(first=generator.__next__)
        time.sleep(0.5)
        in_threads(second=generator.__next__)
    row = functions(profile)["wanderer"]
    assert (row["calls"], row["resumptions"], edges(profile, "leaf")) == (1, 1, {"wanderer>leaf": 2})
    assert row["total_ns"] < 0.25e9


@exact_levels
def test_starting_50_frames_deep_and_returning_past_them(level: str) -> None:
    profile = opscope.profile(level)

    def down(n: int) -> None:
        down(n - 1) if n else profile.start()
        leaf()

    def main() -> None:
        down(49)
        leaf()

    try:
        main()
    finally:
        profile.stop()
    assert edges(profile, "leaf", "down", "main") == {"down>leaf": 50, "main>leaf": 1}
    assert misuses(profile) == 0


class Shape:
    def area(self) -> None: ...
    def captured(self) -> object:
        return lambda: self

    @classmethod
    def unit(cls) -> None: ...
    @staticmethod
    def scale(_factor: int) -> None: ...


class Circle(Shape): ...


def test_methods_carry_their_receivers_class() -> None:
    with opscope.profile("count") as profile:
        for shape in [Shape(), Circle(), Circle()]:
            shape.area(), shape.captured(), shape.unit(), shape.scale(2)
    changes = {
        row["signature"]: row["changes"] for row in profile.rows("signatures") if "Shape" in row["signature"]
    }
    own = {f"Shape>>{name}": 1 for name in ["area", "captured", "unit"]}
    inherited = {f"Circle(Shape)>>{name}": 2 for name in ["area", "captured", "unit"]}
    assert changes == own | inherited | {"Shape>>scale": 3}


def test_classes_that_come_and_go_keep_their_own_names() -> None:
    with opscope.profile("count") as profile:
        for number in range(5000):
            type(f"Kind{number}", (Shape,), {})().area()
    signatures = by("signature", profile.rows("signatures"))
    assert [signatures[f"Kind{number}(Shape)>>area"]["changes"] for number in range(5000)] == [1] * 5000


def test_durations_are_exact_and_recursion_is_counted_once() -> None:
    def nap(seconds: float) -> None:
        time.sleep(seconds)

    with opscope.profile("time") as profile:
        nap(0.01)
        start = time.monotonic_ns()
        nap(0.4)
        middle = time.monotonic_ns()
        fib(20)
        end = time.monotonic_ns()
    rows = functions(profile)
    # The profiler's clock is calibrated to within a hundredth of the system's.
    assert 0.0099e9 <= rows["nap"]["min_ns"] < 0.396e9 <= rows["nap"]["max_ns"] <= 1.01 * (middle - start)
    assert rows["fib"]["calls"] == 21_891
    assert 0 < rows["fib"]["total_ns"] <= 1.01 * (end - middle)


def test_the_stack_peak_is_exact_however_brief() -> None:
    def brief() -> None:
        fib(15)

    with opscope.profile("count", rate=1) as profile:
        in_threads(brief=brief)
    row = by("thread", profile.rows("watermarks"))["brief"]
    assert (row["peak"], row["accuracy"]) == (3 + 1 + 15, "exact")
    assert watermark(profile, "stack")["unit"] == "frames"


def test_the_standard_library_reads_the_pstats_export() -> None:
    with opscope.profile("time") as profile:
        fib(10)
    profile.export("pstats", "fib.pstats")
    code = fib.__code__
    key = (code.co_filename, code.co_firstlineno, "fib")
    _, calls, own, total, callers = pstats.Stats("fib.pstats").stats[key]
    assert (calls, callers[key][0]) == (177, 176)
    assert 0 < own <= total
