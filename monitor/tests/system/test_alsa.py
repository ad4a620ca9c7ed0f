"""Capture through ALSA's own file plugin, which plays a raw file as a sound card would."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import COREHUM, RATE, changes, corehum, faulty, hum, wait_until


@pytest.fixture
def card(tmp_path):
    """An environment whose only devices read `card.raw`.

    `any` takes any format, `fussy` has 48 kHz alone, and `i2s` is a Pi's microphone behind the plug layer.
    """
    (tmp_path / "alsa.conf").write_text(f"""
        pcm.any {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{tmp_path}/card.raw"; format raw }}
        pcm.fussy {{ type plug; slave {{ pcm any; rate 48000; format S16_LE; channels 2 }} }}
        pcm.i2s {{ type plug; slave {{ pcm any; rate 48000; format S32_LE; channels 2 }} }}
    """)
    return {**os.environ, "ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}


def test_a_device_raises_and_clears_the_right_alarms(watch, card, tmp_path):
    np.concatenate([hum(15), faulty(15), np.zeros(15 * RATE, "<i2"), hum(30)]).tofile(tmp_path / "card.raw")
    one = watch(source=("--device", "any", "--format", "s16le", "--channels", 1), env=card)
    one.wait_for("window", 75)
    one.terminate()
    played = [record for record in one.events() if record.get("position", 0) <= 75]
    assert changes(played) == [("alarm", "fault"), ("alarm", "sensor"), ("clear", "sensor"), ("clear", "fault")]


def test_a_device_that_refuses_the_plans_rate_is_resampled(watch, card, tmp_path):
    right = np.concatenate([hum(5, rate=48000), faulty(5, rate=48000), hum(3, rate=48000)])
    np.stack([np.zeros_like(right), right], axis=1).tofile(tmp_path / "card.raw")
    one = watch(source=("--device", "fussy", "--channel", 2), env=card)
    windows = one.wait_for("window", 10)
    one.terminate()
    one.wait_for_notice("channel 2 of 2 at 48000 Hz")
    assert [window["label"] for window in windows[1:4] + windows[6:9]] == ["normal"] * 3 + ["abnormal"] * 3


def test_an_absent_device_is_an_error_or_else_an_alarm_until_it_is_plugged_in(plan, watch, card, tmp_path):
    result = corehum("watch", plan, "--device", "any", env=card)
    assert result.returncode == 1 and "any: cannot open the device" in result.stderr

    device = "device = 'any', wait_for_device = true, format = 'S16_LE', channels = 1"
    (tmp_path / "wait.toml").write_text(f"input = {{ {device} }}\nalarms.raise_seconds = 3")
    one = watch(source=("--config", "wait.toml"), env=card)
    assert one.wait_for("alarm")[0]["status"] == "stalled"
    hum(30).tofile(tmp_path / "arriving.raw")
    (tmp_path / "arriving.raw").rename(tmp_path / "card.raw")
    wait_until(lambda: ("clear", "sensor") in changes(one.events()))
    one.terminate()


def i2s(samples, live):
    """Frames whose channel `live` has `samples` 60 dB down, in the top 24 of 32 bits. The other is dead."""
    frames = np.zeros((len(samples), 2), "<i4")
    frames[:, live] = samples.astype("<i4") // 4 << 8
    return frames


@pytest.mark.parametrize("live", [0, 1])
def test_what_is_recorded_of_a_quiet_i2s_microphone_is_what_is_watched(watch, card, tmp_path, live):
    frames = i2s(hum(42, rate=48000, seed=1), live)
    frames.tofile(tmp_path / "card.raw")
    result = corehum("record", "--device", "i2s", "--seconds", 40, "-o", "healthy.wav", env=card, cwd=tmp_path)
    assert f"channel {live + 1} of 2 at 48000 Hz" in result.stderr and "warning" not in result.stderr
    assert f"40.0 s at 48000 Hz, {20 * np.log10(frames[:, live].std() / 2**31):.1f} dBFS" in result.stdout
    # The standard library of older Pythons reads no extensible header, so the samples are taken from the end.
    recorded = np.frombuffer((tmp_path / "healthy.wav").read_bytes()[-4 * 40 * 48000 :], "<i4")
    assert np.array_equal(recorded, frames[: len(recorded), live])

    assert corehum("baseline", "healthy.wav", "-o", "own.plan", cwd=tmp_path).returncode == 0
    i2s(np.concatenate([hum(6, rate=48000), faulty(6, rate=48000)]), live).tofile(tmp_path / "card.raw")
    windows = watch(source=("--device", "i2s"), plan="own.plan", env=card).wait_for("window", 11)
    assert [window["label"] for window in windows[:5] + windows[7:11]] == ["normal"] * 5 + ["abnormal"] * 4


def test_a_dead_microphone_is_recorded_with_a_warning_and_an_absent_one_leaves_no_file(card, tmp_path):
    record = ("record", "--device", "i2s", "--seconds", 1, "-o", tmp_path / "take.wav")
    assert corehum(*record, env=card).returncode == 1 and not (tmp_path / "take.wav").exists()
    np.zeros(4 * 48000, "<i4").tofile(tmp_path / "card.raw")
    assert "the sensor was silent for 1.0 s" in corehum(*record, env=card).stderr


def test_a_reload_changes_the_device_only_if_the_new_one_opens(watch, card, tmp_path):
    i2s(hum(2, rate=48000), 0).tofile(tmp_path / "card.raw")
    (settings := tmp_path / "live.toml").write_text("input.device = 'any'")
    one = watch(source=("--config", settings), env=card, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def reload_and_wait(text, *all_words):
        settings.write_text(text)
        one.process.send_signal(signal.SIGHUP)
        for words in all_words:
            next(line for line in one.process.stderr if words in line)

    next(line for line in one.process.stderr if b"any: reading" in line)
    reload_and_wait("input.device = 'typo'", b"stay: typo: cannot open", b"any: reading")
    reload_and_wait("input.device = 'i2s'", b"i2s: reading channel 1 of 2 at 48000 Hz")
    one.terminate()


def test_the_manuals_pipe_outlasts_the_2_gib_at_which_arecord_ends_a_wav(plan, card, tmp_path, request):
    if not request.config.getoption("--long"):
        pytest.skip("it takes --long")
    manual = (Path(__file__).parents[3] / "docs/monitor.md").read_text().replace("\\\n", "")
    [(arecord, flags)] = re.findall(r"^    (arecord .*) \|\s+corehum watch t1.plan (.*)$", manual, re.MULTILINE)
    i2s(hum(2, rate=48000), 0).tofile(tmp_path / "card.raw")
    with subprocess.Popen(arecord.replace("hw:1,0", "i2s").split(), stdout=subprocess.PIPE, env=card) as source:
        command = [COREHUM, "watch", plan, *flags.split(), "--json", "--stride", "60"]
        with subprocess.Popen(command, stdin=source.stdout, stdout=subprocess.PIPE, cwd=tmp_path, text=True) as monitor:
            starts = (json.loads(line).get("start", 0) for line in monitor.stdout)
            outlasted = any(start > 1.1 * 2**31 / (8 * 48000) for start in starts)
            monitor.kill()
        source.kill()
    assert outlasted
