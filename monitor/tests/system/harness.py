"""The `corehum` binary that $COREHUM names, and a synthetic hum to feed it."""

import json
import os
import subprocess
import time
import wave
from pathlib import Path

import numpy as np

COREHUM = str(Path(os.environ["COREHUM"]).resolve())
RATE = 8000


def hum(seconds, rattle=0.0, rate=RATE, seed=2):
    """16-bit samples of a core's hum over noise, with a tone at 750 Hz of the size `rattle`."""
    times = np.arange(seconds * rate) / rate
    tones = [(100, 0.2), (200, 0.1), (300, 0.05), (750, rattle)]
    noise = np.random.default_rng(seed).normal(0, 0.005 * (rate / RATE) ** 0.5, len(times))
    return (32768 * (noise + sum(size * np.sin(2 * np.pi * hertz * times) for hertz, size in tones))).astype("<i2")


def faulty(seconds, rate=RATE):
    return hum(seconds, rattle=0.1, rate=rate)


def write_wav(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples[0].size, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path


def corehum(*arguments, **options):
    return subprocess.run([COREHUM, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)


def wait_until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def read_log(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def changes(records):
    return [(record["event"], record["kind"]) for record in records if record["event"] in ("alarm", "clear")]


class Watch:
    """A running `corehum watch --json`."""

    def __init__(self, arguments, output, **options):
        self.output = output
        with output.open("wb") as stdout:
            command = [COREHUM, "watch", "--json", *map(str, arguments)]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, **{"stdout": stdout, **options})

    def feed(self, *parts):
        self.process.stdin.write(np.concatenate(parts).tobytes())
        self.process.stdin.flush()

    def events(self, name=None):
        records = map(json.loads, self.output.read_text().split("\n")[:-1])
        return [record for record in records if name in (None, record["event"])]

    def wait_for(self, name, count=1):
        wait_until(lambda: len(self.events(name)) >= count)
        return self.events(name)

    def wait_for_notice(self, words):
        wait_until(lambda: any(words in notice["message"] for notice in self.events("notice")))

    def finish(self, exit_code=0):
        self.process.stdin.close()
        assert self.process.wait(timeout=60) == exit_code

    def terminate(self):
        self.process.terminate()
        assert self.process.wait(timeout=60) == 0
