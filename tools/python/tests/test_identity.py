"""Different code is never one row, one file is never two, and coverage counts code that never ran."""

import json
import os
import sys
from pathlib import Path

import opscope
import pytest
from support import python, record, script


def get_calls(profile: opscope.Profile, prefix: str) -> dict[str, int]:
    return {row["name"]: row["calls"] for row in profile.rows("functions") if row["name"].startswith(prefix)}


def get_hits(profile: opscope.Profile, file_name: str) -> dict[int, int]:
    rows = [row for row in profile.rows("source") if Path(row["file"]).name == file_name]
    return {row["line"]: row["hits"] for row in rows if row["hits"] is not None}


def test_generated_methods_are_named_after_their_class() -> None:
    program = """
        import collections, dataclasses
        Point, Size = (dataclasses.make_dataclass(name, ["x"]) for name in ["Point", "Size"])
        Pair, Span = (collections.namedtuple(name, "a b") for name in ["Pair", "Span"])
        for _ in range(30): Point(1), Pair(1, 2)
        for _ in range(2): Size(1), Span(1, 2)
    """
    calls = get_calls(record(program, "--level", "count")[1], "")
    names = ["Point.__init__", "Size.__init__", "Pair.__new__", "Span.__new__"]
    assert [calls.get(name) for name in names] == [30, 2, 30, 2]


def test_a_sampled_generated_method_is_named_after_its_class() -> None:
    _, profile = record("""
        import dataclasses, time
        @dataclasses.dataclass
        class Slow:
            def __post_init__(self): time.sleep(0.2)
        Slow()
    """)
    assert "Slow.__init__" in get_calls(profile, "Slow")


# They differ only in a constant, an argument or a name.
VALUES = [
    "1",
    "2",
    "1000",
    "-1000",
    "10**30",
    "True",
    "1.5",
    "2.5",
    "1j",
    "'a'",
    "'é'",
    "b'a'",
    "None",
    "...",
]
VALUES += [
    "(1, 'a')",
    "(1, 'b')",
    "'a' in {'a', 'b', 'c'}",
    "'a' in {'a', 'b', 'd'}",
    "'ab'[1:x]",
    "min",
    "max",
]
RULES = f"""
    import sys
    for index, value in enumerate({VALUES!r}):
        namespace = {{"x": 1}}
        exec(f"def rule(): return {{value}}", namespace)
        for _ in range((index + 1) * int(sys.argv[1])): namespace["rule"]()
"""


def test_generated_functions_have_one_row_each_that_diff_matches_across_runs() -> None:
    guest = script(RULES)
    for factor in ["1", "100"]:
        environment = os.environ | {"PYTHONHASHSEED": factor}
        python("-m", "opscope", "--level=count", "-o", factor, guest, factor, env=environment)
    old, new = (get_calls(opscope.read(factor), "rule") for factor in ["1", "100"])
    assert sorted(old.values()) == list(range(1, len(VALUES) + 1))
    assert new == {name: 100 * calls for name, calls in old.items()}
    rows = json.loads(python("-m", "opscope", "diff", "--format=json", "1", "100").stdout)
    assert {row["name"]: row["old_calls"] for row in rows if row["name"] in new} == old


def test_lambdas_on_one_line_have_separate_rows() -> None:
    _, profile = record("f, g = lambda: 1, lambda: 2\nf(), f(), f(), g()", "--level", "count")
    rows = [row for row in profile.rows("functions") if (row["file"] or "").endswith("guest.py")]
    assert sorted(row["calls"] for row in rows if row["name"].startswith("<lambda>")) == [1, 3]


def test_a_file_that_is_imported_through_two_paths_is_one_file() -> None:
    script("def leaf(): pass\nleaf()", "real/module.py")
    os.symlink("real", "link")
    _, profile = record("import real.module, link.module", "--level", "count")
    assert [row["calls"] for row in profile.rows("functions") if row["name"] == "leaf"] == [2]


def test_coverage_counts_a_function_that_never_ran() -> None:
    program = """\
        def used(n):
            return n + 1
        def unused(n: int,
                   m: int):
            def inner():
                return n
        used(1)
    """
    hits = get_hits(record(program, "--level", "count", "--bytecodes")[1], "guest.py")
    assert [line for line, count in hits.items() if count == 0] == [5, 6]
    assert hits[2] == 1


def test_coverage_counts_the_functions_of_a_module_imported_earlier(monkeypatch: pytest.MonkeyPatch) -> None:
    script("def used():\n    return 1\nclass Shape:\n    def unused(self):\n        return 2", "earlier.py")
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "earlier", raising=False)
    module = __import__("earlier")
    with opscope.profile("count", bytecodes=True) as profile:
        module.used()
    hits = get_hits(profile, "earlier.py")
    assert (hits[2], hits[5]) == (1, 0)
