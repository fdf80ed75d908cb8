"""Running opscope and the readers."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

HERE = Path(__file__).parent
OPSCOPE = os.environ["OPSCOPE"]
FOLDER = Path(os.environ["OPSCOPE_PROFILES"])
PROGRAM = HERE / "program.lua"

os.environ["PPROF_TMPDIR"] = str(FOLDER)


def run(*command: object, stdin: str = "", may_warn: bool = False) -> str:
    """The output of a command, which must succeed and complain of nothing."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=300, cwd=FOLDER)
    assert done.returncode == 0 and (may_warn or not done.stderr), (
        f"{words}: {done.stdout[-999:]}{done.stderr}"
    )
    return done.stdout


def report(profile: Path, view: str, *options: str) -> list[dict[str, Any]]:
    return json.loads(
        run(OPSCOPE, "report", "--view", view, "--format", "json", *options, profile, may_warn=True)
    )


def until(look: Callable[[], T]) -> T:
    """Looks until it sees something."""
    deadline = time.monotonic() + 90
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never came"
        time.sleep(0.2)
    return seen
