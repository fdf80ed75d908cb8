"""The program's descriptors, its sandbox and its output file."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import opscope
import pytest
from support import functions, python, record, script

SECCOMP_SOURCE = Path(__file__).parents[2] / "cli/tests/hosts/scenes/seccomp.c"
GROUPS = ["resources", "ipc", "timer", "network", "close_range", "private_descriptors"]

SPIN = """
        import os, sys, time
        def spin(seconds):
            end = time.thread_time() + seconds
            while time.thread_time() < end:
                for _ in range(1000): pass
"""


def deny_system_calls(**groups: str) -> dict[str, str]:
    """The environment of a process with the filter of `seccomp.c`."""
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "seccomp.so", SECCOMP_SOURCE], check=True)
    return os.environ | {"LD_PRELOAD": str(Path("seccomp.so").resolve())} | groups


def test_daemonizing_in_place_keeps_the_programs_files_and_the_profile() -> None:
    program = """
        spin(0.05)
        os.closerange(0, 1024)
        files = [open(f"data{index}", "w") for index in range(8)]
        os.chdir("/")
        spin(0.7)
        for file in files:
            file.write("mine")
            file.flush()
    """
    done = python("-m", "opscope", "-o", "run.opscope", "--html", "run.html", script(SPIN + program))
    assert done.returncode == 0
    assert [Path(f"data{index}").read_bytes() for index in range(8)] == [b"mine"] * 8
    profile = opscope.read("run.opscope")
    assert profile.rows("runs")[0]["state"] == "finished"
    assert functions(profile)["spin"]["self_cpu_ns"] > 0.6e9
    assert "<html" in Path("run.html").read_text()


def test_a_block_without_an_output_survives_closing_every_descriptor() -> None:
    program = """
        import opscope
        with opscope.profile("trace") as profile:
            os.closerange(3, 1024)
            files = [open(f"data{index}", "w") for index in range(8)]
            spin(0.01)
        profile.export("stak", "calls.txt")
    """
    assert python(script(SPIN + program)).stderr == ""
    assert [Path(f"data{index}").stat().st_size for index in range(8)] == [0] * 8
    assert "spin" in Path("calls.txt").read_text()


def test_the_lowest_free_descriptor_is_always_the_programs() -> None:
    done, _ = record("""
        import os, time
        stdout, failures = os.dup(1), 0
        for _ in range(5000):
            os.close(1)
            time.sleep(0.0001)
            while (opened := os.open(os.devnull, os.O_WRONLY)) != 1:
                failures += 1
                os.close(opened)
        os.dup2(stdout, 1)
        print(failures)
    """)
    assert (done.stdout, done.stderr) == ("0\n", "")


@pytest.mark.parametrize("level", ["sample", "count"])
@pytest.mark.parametrize("group", GROUPS)
def test_a_program_is_sampled_under_a_filter_that_kills(group: str, level: str) -> None:
    program = """
        def heavy(): spin(0.3)
        def light(): spin(0.1)
        heavy(), light()
    """
    guest, environment = script(SPIN + program), deny_system_calls(DENY_AT_START=group)
    done = python("-m", "opscope", "--level", level, "-o", "run.opscope", guest, env=environment)
    assert done.returncode == 0, done.stderr
    assert ("instruments every call" in done.stderr) == ((group, level) == ("resources", "sample"))
    rows = functions(opscope.read("run.opscope"))
    assert [rows[name]["total_cpu_ns"] / 1e9 for name in ["heavy", "light"]] == pytest.approx(
        [0.3, 0.1], abs=0.05
    )


@pytest.mark.parametrize("first_filter", [{}, {"DENY_AT_START": "network"}])
@pytest.mark.parametrize("group", ["resources", "ipc", "private_descriptors", "process"])
@pytest.mark.parametrize("level", ["sample", "count"])
def test_a_filter_that_the_program_installs_does_not_kill_it(
    level: str, group: str, first_filter: dict[str, str]
) -> None:
    program = """
        import ctypes
        def sandboxed(): spin(0.2)
        spin(0.2)
        ctypes.CDLL(None).deny_later()
        import colorsys
        sandboxed()
    """
    environment = deny_system_calls(DENY_LATER=group, **first_filter)
    options = ["--level", level, "-o", "run.opscope", "--html", "run.html"]
    done = python("-m", "opscope", *options, script(SPIN + program), env=environment)
    assert done.returncode == 0, done.stderr
    assert "Wrote run.html" in done.stderr
    assert functions(opscope.read("run.opscope"))["spin"]["total_cpu_ns"] > 0.15e9


def test_time_on_a_core_that_a_late_filter_makes_unreadable_is_charged_to_no_function() -> None:
    first_core, second_core, *_ = os.sched_getaffinity(0)
    program = f"""
        import ctypes, opscope
        def before(): spin(0.2)
        def after(): spin(0.2)
        os.sched_setaffinity(0, [{first_core}])
        with opscope.profile(output="run.opscope"):
            before()
            ctypes.CDLL(None).deny_later()
            os.sched_setaffinity(0, [{second_core}])
            spin(0.4)
            os.sched_setaffinity(0, [{first_core}])
            after()
    """
    done = python(script(SPIN + program), env=deny_system_calls(DENY_LATER="process"))
    assert done.returncode == 0, done.stderr
    rows = functions(opscope.read("run.opscope"))
    seconds = [rows[name]["total_cpu_ns"] / 1e9 for name in ["before", "[unknown]", "after"]]
    assert seconds == pytest.approx([0.2, 0.4, 0.2], abs=0.05)


def test_a_profile_is_readable_after_a_filter_denies_threads() -> None:
    program = """
        import ctypes, opscope
        with opscope.profile("count") as profile:
            ctypes.CDLL(None).deny_later()
            spin(0.01)
        print([row["calls"] for row in profile.rows() if row["name"] == "spin"])
    """
    done = python(script(SPIN + program), env=deny_system_calls(DENY_LATER="process"))
    assert (done.returncode, done.stdout) == (0, "[1]\n")


@pytest.mark.parametrize("damage", ["os.remove('run.opscope')", "os.truncate('run.opscope', 0)"])
def test_a_lost_output_is_written_again(damage: str) -> None:
    program = f"""
        import os, time
        def leaf(): pass
        leaf(), leaf()
        time.sleep(0.7)
        {damage}
        leaf()
    """
    done, profile = record(program, "--level", "count")
    assert (done.stderr, functions(profile)["leaf"]["calls"]) == ("", 3)
    assert "rewrote a deleted" in profile.text()


def test_an_output_that_cannot_be_written_again_is_reported() -> None:
    os.mkdir("out")
    done = python("-m", "opscope", "-o", "out/run.opscope", script("import shutil; shutil.rmtree('out')"))
    assert "could not be written again" in done.stderr
    assert "Wrote" not in done.stderr


def test_save_refuses_the_live_output() -> None:
    with opscope.profile(output="run.opscope") as profile, pytest.raises(OSError, match="is writing it"):
        profile.save("run.opscope")
    assert opscope.read("run.opscope").rows("runs")[0]["state"] == "finished"


POOL = """
    import multiprocessing
    def job(number): return number
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(job, range(100))
"""


def test_a_rerun_leaves_no_child_profile_of_the_earlier_run() -> None:
    for _ in range(3):
        record(POOL, "--level", "count")
        assert functions(opscope.read(*Path().glob("run*.opscope")))["job"]["calls"] == 100


def test_a_rerun_keeps_files_that_only_have_the_name_of_a_child_profile() -> None:
    record(POOL, "--level", "count")
    shutil.copy("run.opscope", "run.1.opscope")
    shutil.copy(
        max(Path().glob("run.*.opscope"), key=lambda path: int(path.suffixes[0][1:])), "run.2.opscope"
    )
    Path("run.3.opscope").write_text("notes")
    record("pass")
    assert sorted(map(str, Path().glob("run.*.opscope"))) == [f"run.{number}.opscope" for number in [1, 2, 3]]


def test_a_default_output_avoids_a_name_that_has_child_profiles() -> None:
    guest = script(POOL)
    python("-m", "opscope", "--level", "count", guest)
    os.remove("guest.opscope")
    python("-m", "opscope", "--level", "count", guest)
    for pattern in ["guest.*.opscope", "guest-2.*.opscope"]:
        assert functions(opscope.read(*Path().glob(pattern)))["job"]["calls"] == 100


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_completes_the_output_of_a_block(ending: signal.Signals) -> None:
    guest = script(f"""
        import opscope, signal, time
        def leaf(): pass
        signal.signal({ending}, signal.SIG_DFL)
        with opscope.profile("count", output="run.opscope"):
            leaf()
            signal.raise_signal({ending})
            time.sleep(100)
    """)
    assert python(guest).returncode == -ending
    assert functions(opscope.read("run.opscope"))["leaf"]["calls"] == 1
