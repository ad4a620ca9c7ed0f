"""Usage: screening.py COREHUM DATA UAV_MODEL. Prints each figure, and fails if one misses its target."""

import json
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from scipy.stats import mannwhitneyu

COREHUM, DATA, UAV_MODEL = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
HEALTHY = {"uav": "normal", "cwru": "normal", "bldc": "healthy"}
LEAST_AUC = {"uav": 0.99, "cwru": 0.99, "bldc": 0.85}
# The most healthy windows that a baseline may call abnormal, and the fewest faulty ones.
FLAGGED = {"uav": (1, 431), "cwru": (3, 99), "bldc": (2, 55)}
PROSE = (Path(__file__).parents[2] / "LICENSE-MIT").read_text().replace(",", "").replace(".", "").split()

Line = dict[str, Any]
missed: list[str] = []


def check(holds: bool, figure: str) -> None:
    print("ok    " if holds else "MISSED", figure, flush=True)
    missed.extend([] if holds else [figure])


def corehum(*arguments: object, stdin: bytes = b"") -> str:
    return subprocess.run([COREHUM, *map(str, arguments)], input=stdin, capture_output=True, check=True).stdout.decode()


def lines(*arguments: object, stdin: bytes = b"") -> list[Line]:
    return [json.loads(line) for line in corehum(*arguments, "--json", stdin=stdin).splitlines()]


def signal(folder: Path, rate: int) -> bytes:
    """The first channel of a folder's recordings at `rate`, end to end, as 32-bit floats."""
    recordings = (soundfile.read(path, dtype="float32", always_2d=True) for path in sorted(folder.iterdir()))
    return b"".join(samples[:, 0].tobytes() for samples, own_rate in recordings if own_rate == rate)


def raw_input(rate: int) -> list[str]:
    return ["--input", "-", "--format", "f32le", "--rate", str(rate)]


def alarms(records: list[Line]) -> list[str]:
    changes = [record for record in records if record["event"] in ("alarm", "clear")]
    return [f"{change['event']} {change.get('label', change['kind'])}" for change in changes]


def baselines(scratch: Path) -> None:
    for name, healthy in HEALTHY.items():
        plan, rate = scratch / f"{name}.plan", 8000 if name == "cwru" else 16000
        corehum("baseline", DATA / name / "train" / healthy, "--channel", 1, "-o", plan)
        windows = lines("run", plan, DATA / name / "test")
        well, ill = (
            [w["score"] for w in windows if (Path(w["file"]).parent.name == healthy) == is_well]
            for is_well in (True, False)
        )
        auc = mannwhitneyu(ill, well).statistic / len(ill) / len(well)
        wrong, caught = (sum(score > 1 for score in scores) for scores in (well, ill))
        check(
            auc >= LEAST_AUC[name] and wrong <= FLAGGED[name][0] and caught >= FLAGGED[name][1],
            f"baseline on {name}: AUC {auc:.4f}, abnormal: {wrong}/{len(well)} healthy, {caught}/{len(ill)} faulty",
        )
        records = lines("watch", plan, *raw_input(rate), stdin=signal(DATA / name / "test" / healthy, rate))
        check(
            not alarms(records),
            f"baseline on {name}: {len(alarms(records))} false alarms in {records[-1]['position']:.0f} s",
        )


def sensors(scratch: Path) -> None:
    short = scratch / "short.plan"
    corehum("baseline", DATA / "cwru/train/normal", "--window", 0.16, "-o", short)
    for name in [*HEALTHY, "electrical-faults"]:
        windows = lines("run", short, DATA / name) + lines("run", scratch / "cwru.plan", DATA / name)
        statuses = Counter(window["status"] for window in windows)
        clipping = sum(window["clipping"] for window in windows)
        check(set(statuses) == {"ok"}, f"sensor check on {name}: {dict(statuses)}, {clipping} flagged as clipping")


def unfamiliar(scratch: Path, plan: Path) -> None:
    speech, noise = scratch / "speech", scratch / "noise"
    speech.mkdir()
    noise.mkdir()
    for index, voice in enumerate(["en", "en+f3", "en-us+m3", "de", "fr", "es"]):
        words = " ".join(PROSE[15 * index :][:80])
        subprocess.run(["espeak-ng", "-v", voice, "-w", speech / f"{index}.wav", words], check=True)
    for size in (0.003, 0.03, 0.3):
        soundfile.write(noise / f"{size}.wav", np.random.default_rng(1).normal(0, size, 640_000), 16000)
    for folder in (DATA / "uav/test", DATA / "bldc", DATA / "electrical-faults", speech, noise):
        statuses = [window["status"] for window in lines("run", plan, folder)]
        count, own = statuses.count("unfamiliar"), folder.name == "test"
        share = count / len(statuses)
        check(
            share <= 0.03 if own else share >= 0.95,
            f"unfamiliar in {folder.name}: {count}/{len(statuses)} = {share:.1%}",
        )


def replay(plan: Path, fault: str) -> None:
    healthy, faulty = (signal(DATA / "uav/test" / label, 16000) for label in ("normal", "3_4_broken"))
    found = alarms(lines("watch", plan, *raw_input(16000), stdin=healthy + faulty + bytes(60 * 64000) + healthy))
    expected = [f"alarm {fault}", "alarm sensor", "clear sensor", f"clear {fault}"]
    check(found == expected, f"healthy, faulty, silent, healthy with {plan.name}: {found}")


def soak(scratch: Path, plan: Path, window_seconds: int) -> None:
    """24 hours: the test flights over and over, with the log and the evidence on."""
    loop, size = b"".join(signal(folder, 16000) for folder in sorted((DATA / "uav/test").iterdir())), 86400 * 64000
    command = [COREHUM, "watch", str(plan), *raw_input(16000), "--json", "--log", str(scratch / f"{plan.stem}.jsonl")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watch:
        stdin, stdout = watch.stdin, watch.stdout
        assert stdin and stdout

        def feed() -> None:
            with stdin:
                for sent in range(0, size, len(loop)):
                    stdin.write(loop[: size - sent])

        threading.Thread(target=feed).start()
        starts, resident = [], []
        for record in map(json.loads, stdout):
            if record["event"] == "window":
                starts.append(record["start"])
            elif record["event"] == "heartbeat" and record["position"] % 3600 == 0 and record["position"] < 86400:
                resident.append(int(Path(f"/proc/{watch.pid}/statm").read_text().split()[1]) * 4096 / 1e6)
    check(starts == list(range(0, 86400, window_seconds)), f"24 h with {plan.name}: {len(starts)} windows, end to end")
    early, late = max(resident[:4]), max(resident[4:])
    check(late < early + 1, f"24 h with {plan.name}: at most {early:.1f} MB resident in hours 1-4, {late:.1f} MB later")


def main(scratch: Path) -> None:
    baselines(scratch)
    sensors(scratch)
    plain, calibrated = scratch / "plain.plan", scratch / "lightdd.plan"
    labels = ",".join(sorted(folder.name for folder in (DATA / "uav/train").iterdir()))
    with UAV_MODEL.open("rb") as model:
        describes_itself = "corehum" in json.loads(model.read(int.from_bytes(model.read(8), "little"))).get(
            "__metadata__", {}
        )
    corehum(
        "compile",
        UAV_MODEL,
        *([] if describes_itself else ["--arch", "lightdd", "--labels", labels, "--healthy", "normal"]),
        "-o",
        plain,
    )
    corehum("calibrate", plain, DATA / "uav/train", "-o", calibrated)
    unfamiliar(scratch, calibrated)
    replay(scratch / "uav.plan", "abnormal")
    replay(calibrated, "3_4_broken")
    soak(scratch, calibrated, 4)


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder))
sys.exit(bool(missed))
