"""The command line of `python -m opscope`."""

import os
import signal
import sys

from . import _native, _program

_READERS = ("report", "export", "merge", "diff", "top", "serve")


def _interpreter_options() -> list[str]:
    """What stood between `python` and `-m opscope`, which may have been spelled `-umopscope`."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    last = (last if last.startswith("-") else options.pop()).partition("m")[0]
    return options if last == "-" else [*options, last]


def _record(arguments: list[str]) -> None:
    settings, program = _native.Settings.parse(arguments)
    if program in ([], ["-m"], ["--"]):
        raise ValueError("name a script, or a module after -m; --help lists the options")
    if sys.flags.ignore_environment or sys.flags.no_site:
        raise ValueError("cannot start a program under -E, -I or -S; use opscope.profile() in the program")
    command = [sys.orig_argv[0], *_interpreter_options(), *program]
    if program[0].startswith("-m"):
        name = program[0][2:] or program[1]
        script = f"{name}.py"
    else:
        script = program[program[0] == "--"]
        if not os.path.exists(script):
            # The interpreter says what is wrong, and no file is left behind.
            os.execv(sys.executable, command)
        script = os.path.abspath(script)
        name = os.path.basename(script)

    # Which files make up the program is not known until it has run.
    if settings.html and os.path.realpath(settings.html).endswith(".py"):
        raise ValueError(f"cannot write {settings.html}: it may be part of the program")
    _program.replace_process(command, [f"--label=process={name}", *settings.to_arguments()], script)


def main(arguments: list[str]) -> int:
    """Returns an exit status, unless it becomes the profiled program."""
    if arguments and arguments[0] in _READERS:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return _native.command(["opscope", *arguments])
    try:
        _record(arguments)
    except (OSError, ValueError) as error:
        print(f"opscope: {error}", file=sys.stderr)
    return _native.FAILURE_STATUS
