"""A hum baseline's findings, from the samples to the broker, the console and the report."""

import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import RATE, Watch, corehum, hum, read_log, write_wav
from mosquitto import Broker


def tone(seconds: int, hertz: float, size: float) -> np.ndarray:
    return (32768 * size * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)).astype("<i2")


def test_each_fault_raises_its_own_alarm_and_says_what_was_observed(plan: Path, broker: Broker, tmp_path: Path) -> None:
    loose = hum(30) + tone(30, 200, 0.15)
    signal = [hum(5), loose, loose + tone(30, 150, 0.05), hum(30)]
    outlets = ("--log", tmp_path / "log", "--mqtt", broker.url, "--name", "t1")
    printed = corehum(
        "watch", plan, "--input", write_wav(tmp_path / "day.wav", np.concatenate(signal)), *outlets
    ).stdout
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


def test_the_channel_that_was_learnt_is_watched(watch: Callable[..., Watch], tmp_path: Path) -> None:
    frames = np.stack([hum(40) // 8, hum(40)], axis=1)
    with wave.open(str(tmp_path / "two.wav"), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(frames.tobytes())
    assert corehum("baseline", "two.wav", "--channel", 2, "-o", "two.plan", cwd=tmp_path).returncode == 0
    replay, piped = watch(source=("--input", "two.wav"), plan="two.plan"), watch("--channels", 2, plan="two.plan")
    piped.feed(frames)
    for one in (replay, piped):
        one.finish()
        assert {window["label"] for window in one.events("window")} == {"normal"}
