"""A watch of two sensors with every outlet, and its clients. All of it is on loopback."""

import json
import re
import subprocess
import threading
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from harness import RATE, Watch, corehum, wait_until

# Each would break a page, a metric or a terminal that took it for more than text.
NAME = "<b>T1<b>"
TANK = 'tank "z" \\ <img src=x onerror=alert(1)>'
SETTINGS = f"""
name = '{NAME}'
log.file = "t1.jsonl"
web.listen = 0
modbus.listen = 0
input = {{ file = "-", format = "s16le", rate = {RATE}, channels = 2 }}
# The tests feed their signal in bursts.
alarms.sensor.raise_seconds = 100
sensor = [{{ name = "microphone", channel = 1 }}, {{ name = '{TANK}', channel = 2 }}]
"""
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> bytes:
    with DIRECT.open(url, timeout=20) as response:
        return response.read()


class Station:
    def __init__(self, watch: Watch, folder: Path) -> None:
        self.watch, self.folder, self.windows = watch, folder, 0
        self.web_port, self.modbus_port = (self.port_after(words) for words in ("http://", "Modbus TCP is served at "))
        self.url = f"http://127.0.0.1:{self.web_port}"
        wait_until(lambda: (folder / "t1-control/socket").exists())

    def port_after(self, words: str) -> int:
        self.watch.wait_for_notice(words)
        [port] = re.findall(rf"{words}127\.0\.0\.1:(\d+)", str(self.watch.events("notice")))
        return int(port)

    def status(self) -> dict[str, Any]:
        return json.loads(get(f"{self.url}/status.json"))

    def hear(self, microphone: np.ndarray, tank: np.ndarray) -> dict[str, Any]:
        self.watch.feed(np.stack([microphone, tank], axis=1))
        self.windows += len(tank) // RATE
        wait_until(lambda: self.status()["sensors"][1]["windows"] == self.windows)
        return self.status()

    @contextmanager
    def hearing(self, microphone: np.ndarray, tank: np.ndarray) -> Iterator[None]:
        """Repeats this signal twice a second meanwhile, so that the sensors do not stall."""
        is_over = threading.Event()

        def repeat() -> None:
            while not is_over.wait(0.5):
                self.hear(microphone, tank)

        with ThreadPoolExecutor() as pool:
            repeating = pool.submit(repeat)
            try:
                yield
            finally:
                is_over.set()
            repeating.result()

    def command(self, *arguments: str) -> str:
        result = corehum(*arguments, "--config", self.folder / "t1.toml")
        assert result.returncode == 0, result.stderr
        return result.stdout

    def mbpoll(self, *options: object, values: tuple[str, ...] = ()) -> subprocess.CompletedProcess[str]:
        command = ["mbpoll", "-1", "-0", "-o", 10, "-p", self.modbus_port, *options, "127.0.0.1", *values]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=30)

    def registers(self, first: int, count: int, table: int = 3) -> list[int]:
        """As signed numbers. mbpoll calls the input registers table 3, and the holding ones 4."""
        printed = self.mbpoll("-t", table, "-r", first, "-c", count).stdout
        return [(int(word) ^ 0x8000) - 0x8000 for word in re.findall(r"^\[\d+\]:\s+(\d+)", printed, re.MULTILINE)]
