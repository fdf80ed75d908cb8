"""`fork`, `multiprocessing`, and the ways that a process can end."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import opscope
import pytest
from support import every_level, functions, python, record, script

WORK = """
        def work(n):
            for _ in range(n):
                leaf()
            return n
        def leaf(): pass
"""


@every_level
def test_fork_under_busy_threads_hangs_nobody_and_leaves_the_parents_file_whole(level: str) -> None:
    program = """
        import os, sys, threading, warnings
        warnings.simplefilter("ignore")
        done = threading.Event()
        def busy():
            while not done.wait(0.0001):
                exec("def f(): pass\\nf()")
        thread = threading.Thread(target=busy)
        thread.start()
        for number in range(20):
            if (child := os.fork()) == 0:
                exec("work(1000)")
                sys.exit(7)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
        done.set()
        work(5)
    """
    done, profile = record(WORK + program, "--level", level)
    assert (done.returncode, done.stderr) == (0, "")
    assert [row["state"] for row in profile.rows("runs")] == ["finished"]
    assert level == "sample" or functions(profile)["leaf"]["calls"] == 5


@pytest.mark.parametrize("own_thread", [False, True])
def test_fork_warns_of_threads_just_when_it_would_anyway(own_thread: bool) -> None:
    done, _ = record(f"""
        import os, threading, time
        if {own_thread}:
            threading.Thread(target=time.sleep, args=[5], daemon=True).start()
        sum(range(1_000_000))
        os.wait() if os.fork() else os._exit(0)
    """)
    assert ("is multi-threaded" in done.stderr) == own_thread


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_write_files_of_their_own_that_merge_joins(method: str) -> None:
    program = f"""
        import multiprocessing
        def parent_too():
            child = multiprocessing.Process(target=work, args=[3])
            child.start()
            child.join()
        if __name__ == "__main__":
            multiprocessing.set_start_method({method!r})
            child = multiprocessing.Process(target=parent_too)
            child.start()
            child.join()
            # Leaving the block ends the workers with SIGTERM.
            with multiprocessing.Pool(2) as pool:
                print(sum(pool.map(work, [1000] * 10)), child.exitcode)
            work(20)
    """
    done, first = record(WORK + program, "--level", "count")
    assert (done.stdout, done.stderr) == ("10000 0\n", "")
    assert functions(first)["leaf"]["calls"] == 20
    assert python("-m", "opscope", "merge", "-o", "all.opscope", *Path().glob("run*.opscope")).returncode == 0
    assert functions(opscope.read("all.opscope"))["leaf"]["calls"] == 10_023


def test_a_pool_that_is_ended_at_any_moment_loses_nothing() -> None:
    program = """
        import multiprocessing
        for _ in range(20):
            with multiprocessing.get_context("fork").Pool(3) as pool:
                pool.map(work, [10])
    """
    done, _ = record(WORK + program, "--level", "count")
    assert done.returncode == 0
    assert functions(opscope.read(*Path().glob("run*.opscope")))["leaf"]["calls"] == 200


def test_a_forked_child_is_sampled_by_its_own_clock() -> None:
    done, _ = record("""
        import multiprocessing, time
        def burn():
            while time.thread_time() < 0.3: pass
        child = multiprocessing.get_context("fork").Process(target=burn)
        child.start()
        child.join()
    """)
    assert done.stderr == ""
    assert functions(opscope.read(*Path().glob("run.*.opscope")))["burn"]["self_cpu_ns"] > 0.2e9


def test_a_child_of_fork_can_start_a_profiler_of_its_own() -> None:
    program = """
        import opscope, os
        with opscope.profile("count", output="parent.opscope"):
            work(1)
            if os.fork() == 0:
                with opscope.profile("count", output="child.opscope"):
                    work(2)
                os._exit(0)
            os.wait()
    """
    assert python(script(WORK + program)).stderr == ""
    assert [functions(opscope.read(f"{who}.opscope"))["leaf"]["calls"] for who in ["parent", "child"]] == [
        1,
        2,
    ]


def test_children_are_profiled_only_within_the_block() -> None:
    program = """
        import multiprocessing, opscope
        def run(n):
            child = multiprocessing.get_context("spawn").Process(target=work, args=[n])
            child.start()
            child.join()
        if __name__ == "__main__":
            with opscope.profile("count", output="run.opscope"):
                run(4)
            run(50)
    """
    assert python(script(WORK + program)).stderr == ""
    files = list(Path().glob("*.opscope"))
    assert (len(files), functions(opscope.read(*files))["leaf"]["calls"]) == (2, 4)


@pytest.mark.parametrize(
    ("ending", "state"),
    [(signal.SIGINT, "finished"), (signal.SIGTERM, "finished"), (signal.SIGKILL, "unfinished")],
)
def test_a_signal_ends_the_program_as_usual_and_the_file_is_readable(
    ending: signal.Signals, state: str
) -> None:
    guest = script(WORK + "        work(9)\n        import time\n        time.sleep(200)")
    command = [sys.executable, "-m", "opscope", "--level=count", "-o", "run.opscope", guest]

    def calls() -> int | None:
        try:
            return functions(opscope.read("run.opscope"))["leaf"]["calls"]
        except (OSError, KeyError):
            return None

    def heed_interrupts() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, preexec_fn=heed_interrupts) as process:
        while calls() != 9 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(ending)
    assert process.returncode == -ending
    assert (calls(), opscope.read("run.opscope").rows("runs")[0]["state"]) == (9, state)
