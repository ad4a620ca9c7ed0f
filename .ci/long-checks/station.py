"""A microphone and three axes in one service, on a synthetic hum. It tests the service, and says nothing of accuracy.

usage: station.py day COREHUM
       station.py a72 COREHUM AARCH64_COREHUM
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

ESTIMATE = Path(__file__).parents[2] / "bench/harness/cost_model/estimate.py"
SENSORS = ("microphone", "x", "y", "z")
TANK_RATE = 3_200
HOURS = 24


def hum(seconds: int, rate: int, rattle: float = 0.0, seed: int = 0) -> np.ndarray:
    times = np.arange(seconds * rate) / rate
    tones = [(100, 0.2), (200, 0.1), (300, 0.05), (750, rattle)]
    noise = np.random.default_rng(seed).normal(0, 0.005, len(times))
    return 32768 * (noise + sum(size * np.sin(2 * np.pi * hertz * times) for hertz, size in tones))


def tank(seconds: int, rattle_on_z: float = 0.0, seed: int = 0) -> bytes:
    axes = [hum(seconds, TANK_RATE, rattle, seed + axis) for axis, rattle in enumerate([0, 0, rattle_on_z])]
    return np.stack(axes, axis=1).astype("<i2").tobytes()


def settings(microphone: str, suffix: str) -> str:
    """Every outlet but the broker is on. `microphone` has the keys of its format."""
    axes = "".join(f'[[sensor]]\nname = "{name}"\nchannel = {number}\n' for number, name in enumerate("xyz", 1))
    return f"""plan = "tank.plan"
        log.file = "t1{suffix}.jsonl"
        web = {{ listen = 0, serve_replays = true }}
        modbus = {{ listen = 0, serve_replays = true }}
        input = {{ file = "tank{suffix}", format = "s16le", rate = {TANK_RATE}, channels = 3 }}
        [[sensor]]
        name = "microphone"
        plan = "microphone.plan"
        input = {{ file = "microphone{suffix}", {microphone} }}
        {axes}"""


def learn(corehum: str) -> None:
    for name, rate in [("microphone", 16_000), ("tank", TANK_RATE)]:
        np.save("healthy.npy", hum(300, rate, seed=9) / 32768)
        options = ["--rate", str(rate), "--window", "1", "-o", f"{name}.plan"]
        subprocess.run([corehum, "baseline", "healthy.npy", *options], check=True)


def day(corehum: str) -> None:
    """Each hour has a minute with a fault, on the microphone and on z."""
    Path("t1.toml").write_text(settings('format = "s16le", rate = 16000', ""))
    minutes = {
        "microphone": [hum(60, 16_000, rattle).astype("<i2").tobytes() for rattle in (0, 0.1)],
        "tank": [tank(60, rattle) for rattle in (0, 0.1)],
    }
    for name in minutes:
        os.mkfifo(name)
    command = [corehum, "watch", "--config", "t1.toml", "--began", "2027-03-01"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as watch, ThreadPoolExecutor() as writers:
        with open("microphone", "wb") as microphone, open("tank", "wb") as axes:
            pipes, resident = {"microphone": microphone, "tank": axes}, []
            for minute in range(60 * HOURS):
                writes = [writers.submit(pipes[name].write, minutes[name][minute % 60 == 30]) for name in pipes]
                assert all(write.result() for write in writes)
                status = Path(f"/proc/{watch.pid}/status").read_text()
                resident.append(int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1000)
        assert watch.wait() == 0

    records = [json.loads(line) for line in Path("t1.jsonl").read_text().splitlines()]
    for name in SENSORS:
        own = [record for record in records if record.get("sensor") == name]
        windows = sum(record["windows"] for record in own if record["event"] == "heartbeat")
        changes = [record["event"] for record in own if record["event"] in ("alarm", "clear")]
        print(f"{name}: {windows} windows, {changes.count('alarm')} alarms")
        assert windows == 3600 * HOURS and changes == ["alarm", "clear"] * HOURS * (name in ("microphone", "z"))
    early, most, logged = max(resident[: 4 * 60]), max(resident), Path("t1.jsonl").stat().st_size / 1e6
    print(f"resident: {early:.1f} MB in the first four hours, {most:.1f} MB in all; the log has {logged:.1f} MB")
    assert most - early < 1


def a72(aarch64: str) -> None:
    """The microphone is an I2S one, of which 48 kHz in two channels of 32 bits are read and resampled."""
    few, many = 10, 70
    for seconds in (few, many):
        left = hum(seconds, 48_000).astype("<i4") << 16
        np.stack([left, np.zeros_like(left)], axis=1).tofile(f"microphone-{seconds}")
        Path(f"tank-{seconds}").write_bytes(tank(seconds))
        microphone = 'format = "s32le", rate = 48000, channels = 2'
        Path(f"{seconds}.toml").write_text(settings(microphone, f"-{seconds}"))
    command = [sys.executable, ESTIMATE, "--difference", str(few), str(many)]
    command += [aarch64, "watch", "--config", "{n}.toml"]
    milliseconds = json.loads(subprocess.check_output(command))["modelled_ms"]
    print(f"a second of all four sensors: {milliseconds:.1f} ms, or {milliseconds / 10:.2f}% of a modelled A72 core")
    assert milliseconds < 50


if __name__ == "__main__":
    check, *programs = sys.argv[1], *map(os.path.abspath, sys.argv[2:])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        learn(programs[0])
        {"day": day, "a72": a72}[check](programs[-1])
