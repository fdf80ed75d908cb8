"""`top` and `serve` beside a Lua program that is being recorded. Everything listens on loopback only."""

import json
import re
import shlex
import signal
import socket
import subprocess
import tempfile
import unittest
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from support import OPSCOPE, PROGRAM, report, run, until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> str:
    try:
        with DIRECT.open(url, timeout=30) as answer:
            return answer.read().decode()
    except urllib.error.HTTPError as refusal:
        refusal.close()
        return ""
    except OSError:
        return ""


class Live(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.profile = self.folder / "live.opscope"
        options = ["--level", "count", "--threads", 2, "--label", "zone=test", "-o", self.profile]
        self.guest = self.start(OPSCOPE, "record", "-q", *options, PROGRAM, 10**9)
        until(lambda: self.profile.exists() and self.profile.stat().st_size > 1000)

    def start(self, *command: object, stderr: int = subprocess.DEVNULL) -> subprocess.Popen[str]:
        process = self.enterContext(
            subprocess.Popen([str(word) for word in command], stderr=stderr, text=True)
        )
        self.addCleanup(process.kill)
        return process

    def end_guest(self) -> None:
        # Not Ctrl-C: to Lua that is an error, which the program's `pcall` may catch.
        self.guest.send_signal(signal.SIGTERM)
        self.guest.wait(60)

    def serve(self) -> str:
        server = self.start(OPSCOPE, "serve", "--listen", "127.0.0.1:0", self.profile, stderr=subprocess.PIPE)
        return server.stderr.readline().split("http://")[1].strip()

    def test_top_under_tmux(self) -> None:
        def tmux(*command: object) -> str:
            return run("tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux", *command)

        def shows(*parts: str) -> str:
            def look() -> str:
                screen = tmux("capture-pane", "-p")
                return screen if all(part in screen for part in parts) else ""

            return until(look)

        command = shlex.join([OPSCOPE, "top", str(self.profile)])
        tmux("new-session", "-d", "-x", 110, "-y", 30, f"{command}; echo status $?; stty -a; sleep 300")
        self.addCleanup(tmux, "kill-server")
        shows("running", "the last", "worker 0", "worker 1", "main chunk >", "fib", "CALL", "heap", "stack")
        tmux("send-keys", "s", "a")
        shows("by total time", "the whole run")
        tmux("send-keys", "Space")
        shows("paused")
        tmux("send-keys", "Space")
        tmux("resize-window", "-x", 20, "-y", 5)
        shows("running")
        tmux("resize-window", "-x", 120, "-y", 40)
        self.end_guest()
        calls = next(row["calls"] for row in report(self.profile, "functions") if row["name"] == "fib")
        shows("finished", f"{calls:,}  fib")
        tmux("send-keys", "q")
        self.assertNotIn("Opcodes", shows("status 0", " icanon ", " echo "))

    def test_serve_to_pprof(self) -> None:
        url = f"http://{self.serve()}/debug/pprof/profile"

        def top(query: str) -> tuple[int, str]:
            text = run(
                "go", "tool", "pprof", "-top", "-unit=ns", "-sample_index=wall", url + query, may_warn=True
            )
            return int(re.findall(r"of (\d+)(?:ns)? total", text)[0]), text

        # Two threads for three seconds. The file is appended to twice a second, and late on a busy machine.
        window_ns, text = top("?seconds=3")
        self.assertAlmostEqual(window_ns, 6e9, delta=3e9)
        self.assertIn("fib", text)
        self.end_guest()
        self.assertEqual(top("")[0], sum(row["self_ns"] for row in report(self.profile, "functions")))
        self.assertLess(window_ns, top("")[0])

    def test_serve_to_prometheus(self) -> None:
        target = self.serve()
        run("promtool", "check", "metrics", stdin=until(lambda: get(f"http://{target}/metrics")))
        job = {"job_name": "opscope", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}
        config = self.folder / "prometheus.yml"
        config.write_text(json.dumps({"scrape_configs": [job]}))
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        storage = f"--storage.tsdb.path={self.folder}/data"
        self.start("prometheus", f"--config.file={config}", storage, f"--web.listen-address={address}")

        def query(expression: str) -> dict[str, float]:
            answer = get(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
            series = json.loads(answer)["data"]["result"] if answer else []
            return {one["metric"].get("thread", ""): float(one["value"][1]) for one in series}

        until(lambda: query('rate(opscope_bytecodes_total{zone="test"}[1m]) > 0'))
        self.end_guest()
        until(lambda: query("opscope_run_finished == 1"))
        peaks = {
            row["thread"]: row["peak"] for row in report(self.profile, "watermarks") if row["name"] == "heap"
        }
        self.assertEqual(len(peaks), 2)
        self.assertEqual(query("opscope_heap_peak_bytes"), peaks)
        counters = {row["name"]: row["count"] for row in report(self.profile, "counters")}
        self.assertEqual(query("sum(opscope_calls_total)"), {"": counters["calls"]})
        self.assertEqual(
            query('sum(opscope_events_total{name="allocations"})'), {"": counters["allocations"]}
        )
