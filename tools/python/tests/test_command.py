"""`python -m opscope`."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import opscope
import pytest
from support import functions, python, script

SELF_PORTRAIT = """
import os, signal, sys, traceback
print(sys.argv, sys.orig_argv, sys.path, sys.flags, sys.executable, sorted(os.environ.items()))
print({name: type(value) for name, value in globals().items()}, __name__, __file__, __package__)
print(sys.modules["__main__"].__dict__ is globals(), traceback.format_stack(), sys.stdin.read())
print(sys.modules.get("sitecustomize"), signal.getsignal(signal.SIGTERM))
"""


def same_as_plain(*command: str | Path, flags: tuple[str, ...] = (), **options: object) -> str:
    plain = python(*flags, *command, **options)
    ours = python(*flags, "-m", "opscope", "-q", "--level=count", *command, **options)
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    return ours.stdout + ours.stderr


@pytest.mark.parametrize("program", [["in here/é.py"], ["-m", "tool"], ["-mtool"], ["tool"], ["tool.zip"]])
def test_the_program_sees_what_it_sees_under_plain_python(program: list[str]) -> None:
    script(SELF_PORTRAIT, "in here/é.py")
    with zipfile.ZipFile("tool.zip", "w") as archive:
        archive.write(script(SELF_PORTRAIT, "tool/__main__.py"), "__main__.py")
    assert "True" in same_as_plain(*program, "--level", "-o", "--", "", "a b", "-m", input="typed")


def test_interpreter_options_and_a_sitecustomize_of_the_users_are_kept() -> None:
    script("print('customised', flush=True)", "site/sitecustomize.py")
    guest, environment = script(SELF_PORTRAIT), os.environ | {"PYTHONPATH": str(Path("site").resolve())}
    plain = python("-O", "-X", "utf8", "-B", guest, env=environment, input="")
    ours = python("-O", "-X", "utf8", "-Bm", "opscope", guest, env=environment, input="")
    # There are two interpreters, one after the other.
    assert ours.stdout == "customised\n" + plain.stdout


@pytest.mark.parametrize(
    ("text", "shows"),
    [
        (b"def f(): 1 / 0\nf()", "ZeroDivisionError"),
        (b"def f(:", "SyntaxError"),
        (b"raise KeyboardInterrupt", "KeyboardInterrupt"),
        (b"print('bye'); raise SystemExit(3)", "bye"),
        (b"raise SystemExit('why')", "why"),
        (b"import os; print('bye', flush=True); os._exit(5)", "bye"),
        (b"import sys; print('bye'); sys.stdout.close(); sys.stderr = None", "bye"),
        (b"import atexit; atexit.register(print, 'bye')", "bye"),
        (b"def f(n):\n try: f(n + 1)\n except RecursionError: print('at', n)\nf(0)", "at 99"),
        (b"\xef\xbb\xbfprint('\xc3\xa9')\r\nprint(2)\r\n", "é\n2"),
        (b"#!/usr/bin/env python\n# coding: latin-1\nprint('\xe9')", "é"),
    ],
)
def test_output_tracebacks_and_exit_status_are_those_of_plain_python(text: bytes, shows: str) -> None:
    Path("guest.py").write_bytes(text)
    assert shows in same_as_plain("guest.py")


def test_a_missing_script_is_reported_as_by_plain_python_and_leaves_no_file() -> None:
    assert "can't open file" in same_as_plain("missing.py")
    assert os.listdir() == []


def test_the_programs_own_modules_shadow_the_standard_ones() -> None:
    for name in ["argparse", "json", "signal", "socket"]:
        script("print('mine')", f"{name}.py")
    assert same_as_plain(script("import argparse, json, signal, socket")) == "mine\n" * 4


def test_the_summary_goes_to_stderr_and_no_file_is_overwritten() -> None:
    guest = script("import os\ndef hot(): sum(range(3_000_000))\nhot()\nos.chdir('/')")
    runs = [python("-m", "opscope", guest) for _ in range(2)]
    assert sorted(os.listdir()) == ["guest-2.opscope", "guest.opscope", "guest.py"]
    assert runs[1].stdout == ""
    assert "hot" in runs[1].stderr
    assert "guest-2.opscope" in runs[1].stderr


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["-o", "guest.py"], "guest.py"),
        (["-o", "nowhere/run.opscope"], "nowhere/run.opscope"),
        (["--html", "./guest.py"], "guest.py"),
        (["--html", "run", "-o", "run"], "its profile"),
        (["--html", "guest.opscope"], "its profile"),
        (["--html", "guest.py/page.html"], "guest.py/page.html"),
        (["--html", "nowhere/page.html"], "nowhere/page.html"),
        (["--rate", "0"], "rate"),
        (["--rate", "-1"], "rate"),
        (["--level", "all"], "invalid value"),
        (["--heap"], "heap needs level count"),
        (["--colour"], "unexpected argument"),
    ],
)
def test_what_cannot_work_is_refused_before_the_program_runs(options: list[str], says: str) -> None:
    guest = script("print('ran')")
    done = python("-m", "opscope", *options, guest)
    assert (done.returncode, done.stdout, guest.read_text()) == (2, "", "print('ran')")
    assert says in done.stderr
    assert "Traceback" not in done.stderr
    assert os.listdir() == ["guest.py"]


def test_a_page_over_an_earlier_profile_is_refused_before_the_program_runs() -> None:
    guest = script("print('ran')")
    python("-m", "opscope", "-o", "old", guest)
    before = Path("old").read_bytes()
    done = python("-m", "opscope", "--html", "old", guest)
    assert (done.returncode, done.stdout, Path("old").read_bytes()) == (2, "", before)
    assert "a profile" in done.stderr
    assert sorted(os.listdir()) == ["guest.py", "old"]


def test_the_profile_of_a_module_has_its_whole_name() -> None:
    script("pass", "package/tool.py")
    python("-m", "opscope", "-m", "package.tool")
    assert sorted(os.listdir()) == ["package", "package.tool.opscope"]


def test_an_isolated_interpreter_is_refused_rather_than_run_unprofiled() -> None:
    done = python("-I", "-m", "opscope", script("print('ran')"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "opscope.profile()" in done.stderr


def test_the_wheel_alone_reads_reports() -> None:
    guest = script("def f(): pass\nfor _ in range(7): f()")
    python("-m", "opscope", "--level", "count", "--label", "build=new", "--html", "page.html", guest)
    assert functions(opscope.read("guest.opscope"))["f"]["calls"] == 7
    assert "build=new" in python("-m", "opscope", "report", "--view", "runs", "guest.opscope").stdout
    assert "<html" in Path("page.html").read_text()
    assert python("-m", "opscope", "report", guest).returncode == 2


def test_a_report_into_a_closed_pipe_ends_quietly() -> None:
    python("-m", "opscope", script("pass"))
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "opscope", "report", "guest.opscope"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
