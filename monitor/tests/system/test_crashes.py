"""No alarm is lost, at whichever write the monitor fails or dies."""

import itertools
import json
import os
import random
import socket
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
import pytest
from harness import COREHUM, RATE, faulty, hum
from mosquitto import Broker

CYCLE = np.concatenate([faulty(3), hum(3)]).tobytes()
CALM = hum(3).tobytes()


def command(plan: Path, url: str, name: str) -> list[str]:
    source = f"--input - --format s16le --rate {RATE} --raise-after 2 --clear-after 2"
    return [COREHUM, "watch", str(plan), "--json", *source.split(), "--log", "log", "--mqtt", url, "--name", name]


def changes_in(lines: bytes) -> list[tuple[str, str]]:
    """The alarms and clears among these lines, of which a kill may have torn some."""
    records = []
    for line in lines.splitlines():
        with suppress(json.JSONDecodeError):
            records.append(json.loads(line))
    return [(record["id"], record["event"]) for record in records if record["event"] in ("alarm", "clear")]


def recover(plan: Path, broker: Broker, name: str, folder: Path, signal: bytes) -> tuple[list, list, list]:
    """Runs the monitor undisturbed. Returns the changes that were ever logged and delivered, and the active ids."""
    broker.flush()
    heard = len(broker.messages(f"{name}/status"))
    subprocess.run(command(plan, broker.url, name), input=signal, cwd=folder, check=True, capture_output=True)
    broker.flush()
    [status] = [status for status in broker.messages(f"{name}/status")[heard:] if "reason" in status]
    delivered = [(record["id"], record["event"]) for record in broker.messages(f"{name}/alarm")]
    return changes_in((folder / "log").read_bytes()), delivered, [alarm["id"] for alarm in status["alarms"]]


def assert_nothing_is_lost(logged: list, delivered: list, active: list) -> None:
    assert logged == list(dict.fromkeys(delivered)), "the log and the broker have the same, in order, and the log once"
    raised, cleared = ([id for id, event in logged if event == name] for name in ("alarm", "clear"))
    assert raised == cleared + active


@pytest.fixture(scope="session")
def faults(tmp_path_factory: pytest.TempPathFactory) -> Path:
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("faults.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", library, "-ldl"], check=True)
    return library


@pytest.fixture
def closed_url() -> Iterator[str]:
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"mqtt://127.0.0.1:{closed.getsockname()[1]}"


@pytest.mark.parametrize("is_up", [True, False], ids=["broker up", "broker down"])
@pytest.mark.parametrize("fault", ["kill", "tear", "fail", "dead", "full"])
def test_a_fault_at_each_write_in_turn(
    plan: Path, broker: Broker, closed_url: str, faults: Path, tmp_path: Path, fault: str, is_up: bool
) -> None:
    outcomes = Counter()
    for number in itertools.count(1):
        name = f"write-{number}"
        (folder := tmp_path / name).mkdir()
        spoil = {"LD_PRELOAD": str(faults), "FAULT": fault, "FAULT_AT": str(number), "FAULT_MARK": "struck"}
        arguments = command(plan, broker.url if is_up else closed_url, name)
        first = subprocess.run(arguments, input=CYCLE, cwd=folder, env=os.environ | spoil, capture_output=True)
        had_journal = any(file.stat().st_size > 2**15 for file in folder.glob("log-journal/alarms.journal"))
        logged, delivered, active = recover(plan, broker, name, folder, CALM)
        outcomes[first.returncode, len(changes_in(first.stdout))] += 1

        if fault in ("dead", "full") and first.returncode == 1:
            assert b"error: the journal could not be saved" in first.stderr, name
            assert fault == "dead" or not had_journal, "a journal has room of its own on a full disk"
            continue
        assert_nothing_is_lost(logged, delivered, active)
        assert not active and set(changes_in(first.stdout)) <= set(logged), name
        if not (folder / "struck").exists():
            break
    print(f"{fault}, broker {'up' if is_up else 'down'}: {number - 1} writes; (exit code, changes): {dict(outcomes)}")
    # The faults reached from before the alarm to after its clear. A disk that refuses never stops the diagnosis.
    assert number > 20 and (0, 2) in outcomes
    if fault in ("kill", "tear"):
        assert {(-9, 0), (-9, 1)} <= set(outcomes)
    elif fault in ("dead", "full"):
        assert set(outcomes) == {(1, 2), (0, 2)}


def test_random_kills_while_alarms_flap_and_the_broker_restarts(
    plan: Path, broker: Broker, tmp_path: Path, request: pytest.FixtureRequest
) -> None:
    chance, printed, kills = random.Random(1), [], request.config.getoption("--kills")

    def feed(pipe: IO[bytes]) -> None:
        with suppress(BrokenPipeError), pipe:
            while True:
                pipe.write(CYCLE)
                time.sleep(0.01)

    for kill in range(kills):
        is_down = kill % 10 == 9
        if is_down:
            broker.stop()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command(plan, broker.url, "t1"), cwd=tmp_path, **pipes)
        (feeder := threading.Thread(target=feed, args=[process.stdin])).start()
        # Most kills wait for the first alarm or clear, so that they fall among those on a slow machine too.
        output = next(filter(changes_in, process.stdout)) if chance.random() < 0.8 else b""
        threading.Timer(chance.uniform(0, 0.08), process.kill).start()
        with process.stdout:
            printed += changes_in(output + process.stdout.read())
        assert process.wait() == -9
        feeder.join()
        if is_down:
            broker.start()

    logged, delivered, active = recover(plan, broker, "t1", tmp_path, faulty(3).tobytes())
    print(f"{kills} kills: {len(logged)} alarms and clears logged, {len(delivered) - len(logged)} delivered again")
    assert_nothing_is_lost(logged, delivered, active)
    assert len(active) == 1 and set(printed) <= set(logged) and len(logged) > kills / 2
