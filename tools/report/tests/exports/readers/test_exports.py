"""Each export in its real reader, whose figures must be those of `opscope report`."""

import io
import json
import os
import pstats
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from support import FOLDER, HERE, OPSCOPE, PROGRAM, report, run, until

ROUNDS = {"sample": 3000, "count": 500, "time": 60, "trace": 20}
FIB_CALLS = 465
AWKWARD = ["hostile", "deep", "idle", "dropped"]
COUNTED = ["count", "time", "trace", "merged", *AWKWARD]
ALL = ["sample", *COUNTED, "blank"]

# A function's name, and its self and total nanoseconds.
Times = Iterable[tuple[str, float, float]]


def setUpModule() -> None:
    for level, rounds in ROUNDS.items():
        run(OPSCOPE, "record", "-q", "--threads", 2, "--level", level, "-o", path(level), PROGRAM, rounds)
    run(OPSCOPE, "merge", "-o", path("merged"), path("count"), path("time"), may_warn=True)


def path(name: str) -> Path:
    return FOLDER / f"{name}.opscope"


def export(name: str, form: str) -> Path:
    output = FOLDER / f"{name}.{form}"
    run(OPSCOPE, "export", "--format", form, "-o", output, path(name), may_warn=True)
    return output


@cache
def functions(name: str) -> list[dict[str, Any]]:
    return report(path(name), "functions")


@cache
def sampled(name: str) -> list[tuple[str, int, int]]:
    """Our sampled times. A time range gets them also where the report would prefer the timed ones."""
    rows = functions(name)
    if any(row["exact"] for row in rows):
        rows = report(path(name), "functions", "--from", "0s")
    return [(row["name"], row["self_ns"], row["total_ns"]) for row in rows]


def of_stacks(stacks: Iterable[tuple[list[str], float]]) -> Times:
    own: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for stack, ns in stacks:
        own.update(dict.fromkeys(stack[-1:], ns))
        total.update(dict.fromkeys(stack, ns))
    return [(name, own[name], total[name]) for name in total]


def number(text: str) -> int:
    return int(text.replace(",", "").replace(".", "0"))


class Exports(unittest.TestCase):
    def each(self, names: list[str], check: Callable[[str], None]) -> None:
        for name in names:
            with self.subTest(name):
                check(name)

    def assert_times(self, seen: Times, ours: Times, slack_ns: float = 0) -> None:
        """The same functions with the same times. Only a plain name is sure to be spelled alike."""
        seen, ours = ([row for row in rows if row[2] > slack_ns] for rows in (seen, ours))
        self.assertEqual(len(seen), len(ours), f"{seen} against {ours}")
        for column in (1, 2):
            for theirs, mine in zip(
                *(sorted(row[column] for row in rows) for rows in (seen, ours)), strict=True
            ):
                self.assertAlmostEqual(theirs, mine, delta=slack_ns, msg=f"{seen} against {ours}")
        by_name = {name: own for name, own, _ in seen}
        for name, own, _ in ours:
            if re.fullmatch(r"[a-z_.]+", name) and name != "twin":
                self.assertAlmostEqual(by_name[name], own, delta=slack_ns)

    def test_svg_and_folded(self) -> None:
        def check(name: str) -> None:
            lines = [line.rsplit(" ", 1) for line in export(name, "folded").read_text().splitlines()]
            self.assert_times(of_stacks((stack.split(";"), int(ns)) for stack, ns in lines), sampled(name))
            svg = export(name, "svg")
            run("xmllint", "--noout", "--nonet", svg)
            titles = [title.text or "" for title in ElementTree.parse(svg).iterfind(".//{*}title")]
            total = sum(own for _, own, _ in sampled(name))
            self.assertEqual(f"all ({total:,} nanoseconds, 100%)" in titles, total > 0)

        self.each(ALL, check)

    def test_pprof(self) -> None:
        def check(name: str) -> None:
            command = ["go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", export(name, "pprof")]
            rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.*)$", run(*command), re.M)
            self.assert_times([(label, int(own), int(total)) for own, total, label in rows], sampled(name))
            self.assertEqual("<lambda>" in [label for *_, label in rows], name == "hostile")

        self.each(ALL, check)
        self.assertIn("worker 1", run("go", "tool", "pprof", "-tags", FOLDER / "sample.pprof"))
        self.assertIn("return fib(n - 1)", run("go", "tool", "pprof", "-list=fib", FOLDER / "sample.pprof"))

    def test_callgrind(self) -> None:
        def costs(file: Path, inclusive: str) -> dict[str, list[str]]:
            options = ["--auto=no", "--threshold=100", "--show-percs=no", f"--inclusive={inclusive}"]
            table = run("callgrind_annotate", *options, file).partition("file:function\n")[2]
            return {label: row.split() for row, label in re.findall(r"^([\d,. ]+)  [^:]*:(.*)$", table, re.M)}

        def check(name: str) -> None:
            file = export(name, "callgrind")
            own, total = costs(file, "no"), costs(file, "yes")
            # Here, `[host]` calls every root.
            total.update({label: row for label, row in own.items() if label == "[host]"})
            seen = [(label, number(own.get(label, "0")[0]), number(row[0])) for label, row in total.items()]
            self.assert_times(seen, sampled(name))
            if name in COUNTED:
                bytecodes = sum(row["bytecodes"] or 0 for row in functions(name))
                self.assertEqual(sum(number(row[-1]) for row in own.values()), bytecodes)

        self.each(ALL, check)
        calls = f"fib ({2 * ROUNDS['count'] * (FIB_CALLS - 1):,}x)"
        self.assertIn(
            calls, run("callgrind_annotate", "--tree=calling", "--auto=no", FOLDER / "count.callgrind")
        )

    def test_pstats(self) -> None:
        def check(name: str) -> None:
            stats = pstats.Stats(str(export(name, "pstats")), stream=io.StringIO())
            stats.sort_stats("cumulative").print_stats().print_callers().print_callees()
            seen = [(key[2], row[2] * 1e9, row[3] * 1e9) for key, row in stats.stats.items()]
            self.assert_times(seen, [(r["name"], r["self_ns"], r["total_ns"]) for r in functions(name)], 0.5)
            if name in COUNTED and any(row["calls"] for row in functions(name)):
                self.assertEqual(stats.total_calls, sum(row["calls"] or 0 for row in functions(name)))

        self.each(ALL, check)
        fib = pstats.Stats(str(FOLDER / "count.pstats")).stats[str(PROGRAM), 2, "fib"]
        self.assertEqual(fib[:2], (2 * ROUNDS["count"], 2 * ROUNDS["count"] * FIB_CALLS))

    def test_lcov(self) -> None:
        def summary(name: str) -> str:
            return run(
                "genhtml", "--branch-coverage", "-o", FOLDER / f"{name}.coverage", export(name, "lcov")
            )

        def check(name: str) -> None:
            hits = [row["hits"] for row in report(path(name), "source") if row["hits"] is not None]
            self.assertIn(f"({sum(hit > 0 for hit in hits)} of {len(hits)} line", summary(name))

        self.each(COUNTED, check)
        self.assertIn("(19 of 19 functions)", summary("hostile"))
        lua = summary("count")
        self.assertIn("(5 of 6 functions)", lua)
        taken, branches = map(int, re.findall(r"\((\d+) of (\d+) branches", lua)[0])
        self.assertTrue(4 <= taken < branches, lua)

    def test_stak(self) -> None:
        def durations(name: str) -> list[tuple[str, int]]:
            text = run("stak-profile", "analyze", "duration", stdin=export(name, "stak").read_text())
            for analysis in ("stack-collapse", "stack-reverse", "flamegraph"):
                self.assertEqual(bool(run("stak-profile", "analyze", analysis, stdin=text)), bool(text))
            return [(stack, int(ns)) for stack, ns in (line.split("\t") for line in text.splitlines())]

        fibs = [(stack.count("fib;"), ns) for stack, ns in durations("trace") if stack.startswith("fib;")]
        ours = next(row for row in functions("trace") if row["name"] == "fib")
        self.assertEqual(len(fibs), ours["calls"])
        outermost_ns = sum(ns for depth, ns in fibs if depth == 1)
        self.assertEqual(outermost_ns, ours["total_ns"])
        self.assertEqual(sorted(stack.count(";") for stack, _ in durations("hostile")), [1] + 18 * [2])
        self.assertEqual(durations("idle"), [])
        self.assertTrue(durations("dropped"))

    def test_firefox(self) -> None:
        sessions = self.enterContext(tempfile.TemporaryDirectory())
        os.environ.update(PROFILER_CLI_NO_SYMBOLICATE="1", PROFILER_CLI_SESSION_DIR=sessions)

        def ask(*command: str) -> dict[str, Any]:
            return json.loads(run("profiler-cli", *command, "--json"))

        def attempt(*command: object) -> subprocess.CompletedProcess[str]:
            return subprocess.run(["profiler-cli", *map(str, command)], capture_output=True, text=True)

        def check(name: str) -> None:
            try:
                # On a busy machine, it gives up on its daemon while that is still starting.
                loaded = attempt("load", export(name, "firefox"))
                self.assertTrue(loaded.returncode == 0 or "did not become ready" in loaded.stderr, loaded)
                until(lambda: loaded.returncode == 0 or attempt("profile", "info").returncode == 0)
                own: Counter[str] = Counter()
                total: Counter[str] = Counter()
                for thread in ask("thread", "list")["threads"]:
                    for row in ask("thread", "functions", "--thread", thread["threadHandle"])["functions"]:
                        own[row["name"]] += row["selfSamples"] * 1e6
                        total[row["name"]] += row["totalSamples"] * 1e6
                self.assert_times([(label, own[label], total[label]) for label in total], sampled(name), 100)
            finally:
                attempt("stop", "--all")

        self.each([*ALL, "long"], check)

    def check_in_speedscope(self, form: str, ns_in_unit: int, slack_ns: int) -> None:
        names = [*ALL, "long"]
        lines = run("node", HERE / "speedscope.cjs", *(export(name, form) for name in names)).splitlines()
        seen = dict(zip(names, map(json.loads, lines), strict=True))

        def stacks(saved: dict[str, Any]) -> Iterable[tuple[list[str], float]]:
            for thread in saved["profiles"]:
                if not re.search(r": (timed )?(calls|phases)", thread["name"]):
                    stack, now = [], 0
                    for event in thread["events"]:
                        yield stack, (event["at"] - now) * ns_in_unit
                        frame, now = saved["shared"]["frames"][event["frame"]], event["at"]
                        stack = [*stack, frame["name"]] if event["type"] == "O" else stack[:-1]

        self.each(
            names,
            lambda name: self.assert_times(of_stacks(stacks(seen[name]["saved"])), sampled(name), slack_ns),
        )
        self.assertIn("fib", seen["sample"]["table"])
        self.assertIn("</script><b>", seen["hostile"]["table"])

    def test_speedscope(self) -> None:
        self.check_in_speedscope("speedscope", ns_in_unit=1, slack_ns=0)

    def test_chrome(self) -> None:
        # A slice may begin a nanosecond late.
        self.check_in_speedscope("chrome", ns_in_unit=1000, slack_ns=1000)
