"""A hum baseline's findings, from the samples to the broker, the console and the report."""

import re
import signal
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np
import pytest
from harness import RATE, Watch, changes, corehum, faulty, hum, read_log, wait_until, write_wav
from mosquitto import Broker


def tone(seconds: int, hertz: float, size: float) -> np.ndarray:
    return (32768 * size * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)).astype("<i2")


def test_each_fault_raises_its_own_alarm_and_says_what_was_observed(plan: Path, broker: Broker, tmp_path: Path) -> None:
    loose = hum(30) + tone(30, 200, 0.15)
    parts = [hum(5), loose, loose + tone(30, 150, 0.05), hum(30)]
    outlets = ("--log", tmp_path / "log", "--mqtt", broker.url, "--name", "t1")
    printed = corehum("watch", plan, "--input", write_wav(tmp_path / "day.wav", np.concatenate(parts)), *outlets).stdout
    logged = [record for record in read_log(tmp_path / "log") if record["event"] in ("alarm", "clear")]
    assert [(record["event"], record["kind"]) for record in logged] == [("alarm", "fault")] * 2 + [
        ("clear", "fault")
    ] * 2
    assert broker.alarms("t1", 4) == logged

    corehum("report", tmp_path / "log", "-o", tmp_path / "page.html")
    beginnings = ["even harmonics moved: harmonic 4 (200 Hz) +", "odd harmonics moved: harmonic 3 (150 Hz) +"]
    for alarm, beginning in zip(logged, beginnings, strict=False):
        assert alarm["observed"].startswith(beginning)
        assert alarm["observed"] in printed and alarm["observed"] in (tmp_path / "page.html").read_text()


def test_other_sound_is_a_fault_only_once_it_has_lasted(watch: Callable[..., Watch], tmp_path: Path) -> None:
    (tmp_path / "brief.toml").write_text("alarms.lasting_change.raise_seconds = 60")
    one = watch("--config", "brief.toml")
    one.feed(hum(5), hum(70) + np.random.default_rng(1).normal(0, 2000, 70 * RATE).astype("<i2"))
    one.finish()
    [alarm] = one.events("alarm")
    assert (alarm["kind"], alarm["label"]) == ("fault", "lasting change") and alarm["position"] >= 65
    assert "not locked to the mains" in alarm["observed"]


def test_a_lasting_change_is_counted_through_a_crash_a_stop_a_reload_and_a_mark(
    watch: Callable[..., Watch], tmp_path: Path
) -> None:
    alarms = "alarms = { sensor.raise_seconds = 999, lasting_change.raise_seconds = 100 }"
    (tmp_path / "t1.toml").write_text(f"log.file = 'log'\nheartbeat_seconds = 20\n{alarms}")
    leak = hum(20) + np.random.default_rng(1).normal(0, 2000, 20 * RATE).astype("<i2")
    crashed = watch("--config", "t1.toml")
    crashed.feed(leak)
    crashed.wait_for("heartbeat")
    crashed.process.kill()
    crashed.process.wait()
    stopped = watch("--config", "t1.toml")
    stopped.feed(leak, leak[: 10 * RATE])
    stopped.finish()

    one = watch("--config", "t1.toml")
    one.feed(leak, leak[: 10 * RATE])
    one.wait_for("window", 30)
    one.process.send_signal(signal.SIGHUP)
    one.wait_for("reload")
    # These ten seconds take twenty off the count of eighty.
    one.feed(faulty(10))
    [fault] = one.wait_for("alarm")
    wait_until((tmp_path / "log-control/socket").exists)
    assert corehum("mark-normal", fault["id"], "--log", tmp_path / "log").returncode == 0
    one.feed(leak, leak, leak[: 5 * RATE])
    one.finish()
    assert [alarm["label"] for alarm in one.events("alarm")] == ["abnormal", "lasting change"]


@pytest.mark.parametrize("has_header", [False, True], ids=["raw", "WAV"])
def test_a_restart_does_not_swap_a_dead_sensor_for_its_neighbour(
    watch: Callable[..., Watch], tmp_path: Path, has_header: bool
) -> None:
    def run(first: np.ndarray, second: np.ndarray, *flags: object) -> list[tuple[str, str]]:
        frames = np.stack([first, second], axis=1)
        raw = () if has_header else ("--format", "s16le", "--rate", RATE, "--channels", 2)
        one = watch("--log", "log", *flags, source=("--input", "-", *raw))
        one.process.stdin.write(write_wav(tmp_path / "two.wav", frames).read_bytes() if has_header else frames.data)
        one.finish()
        return changes(one.events())

    dead, alive = np.zeros(25 * RATE, "<i2"), hum(25)
    assert run(np.concatenate([hum(5), dead[5 * RATE :]]), alive) == [("alarm", "sensor")]
    assert run(dead, alive) == []
    assert run(dead, alive, "--channel", 2) == [("clear", "sensor")]
    # Naming a channel has ended the old choice, and none is made while all are dead.
    assert run(dead, dead) == [("alarm", "sensor")]
    assert run(dead, alive) == [("clear", "sensor")]


def test_the_channel_that_was_learnt_is_watched(watch: Callable[..., Watch], tmp_path: Path) -> None:
    frames = np.stack([hum(40) // 8, hum(40)], axis=1)
    write_wav(tmp_path / "two.wav", frames)
    assert corehum("baseline", "two.wav", "--channel", 2, "-o", "two.plan", cwd=tmp_path).returncode == 0
    replay, piped = watch(source=("--input", "two.wav"), plan="two.plan"), watch("--channels", 2, plan="two.plan")
    piped.feed(frames)
    for one in (replay, piped):
        one.finish()
        assert {window["label"] for window in one.events("window")} == {"normal"}


@pytest.mark.parametrize("live", [0, 1])
def test_the_only_live_channel_of_a_file_is_learnt_and_not_swapped(tmp_path: Path, live: int) -> None:
    frames = np.zeros((20 * RATE, 2), "<i2")
    frames[:, live] = hum(20)
    assert corehum("baseline", write_wav(tmp_path / "two.wav", frames), "-o", tmp_path / "two.plan").returncode == 0
    swapped = write_wav(tmp_path / "swapped.wav", frames[:, ::-1])
    assert "ALARM  sensor fault" in corehum("watch", tmp_path / "two.plan", "--input", swapped).stdout


@pytest.mark.parametrize(("mains", "stated"), [(50, 8160), (50, 7680), (60, 8120)])
def test_a_clock_that_is_off_is_refused_with_the_rate_that_finds_the_hum(
    tmp_path: Path, mains: int, stated: int
) -> None:
    def learn(rate: object, *flags: str) -> CompletedProcess[str]:
        corehum("record", "--input", "raw", "--format", "s16le", "--rate", rate, "-o", "take.wav", cwd=tmp_path)
        return corehum("baseline", "take.wav", "-o", "own.plan", *flags, cwd=tmp_path)

    # Its loudest tone is not its lowest.
    (hum(20, rate=RATE * 50 / mains)[: 16 * RATE] // 2 + tone(16, 6 * mains, 0.2)).tofile(tmp_path / "raw")
    refusal = learn(stated).stderr
    [rate] = re.findall(
        rf"instead of {2 * mains} Hz, so the sensor's clock .* to (\d+) Hz instead of {stated}", refusal
    )
    assert abs(int(rate) - RATE) <= 8 and not (tmp_path / "own.plan").exists()
    assert f"whole {mains} Hz hum" in learn(rate).stdout
    assert "whole spectrum" in learn(stated, "--detector", "broadband").stdout
