"""Capture through ALSA's own file plugin, which plays a raw file as a sound card would."""

import os

import numpy as np
import pytest
from conftest import RATE, changes, corehum, faulty, hum, wait_until


@pytest.fixture
def card(tmp_path):
    """An environment whose only devices read `card.raw`: `any` in any format, and `fussy` at 48 kHz alone."""
    (tmp_path / "alsa.conf").write_text(f"""
        pcm.any {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{tmp_path}/card.raw"; format raw }}
        pcm.fussy {{ type plug; slave {{ pcm any; rate 48000; format S16_LE; channels 2 }} }}
    """)
    return {**os.environ, "ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}


def test_a_device_raises_and_clears_the_right_alarms(watch, card, tmp_path):
    np.concatenate([hum(15), faulty(15), np.zeros(15 * RATE, "<i2"), hum(30)]).tofile(tmp_path / "card.raw")
    one = watch(source=("--device", "any"), env=card)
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

    (tmp_path / "wait.toml").write_text("input = { device = 'any', wait_for_device = true }\nalarms.raise_seconds = 3")
    one = watch(source=("--config", "wait.toml"), env=card)
    assert one.wait_for("alarm")[0]["status"] == "stalled"
    hum(30).tofile(tmp_path / "arriving.raw")
    (tmp_path / "arriving.raw").rename(tmp_path / "card.raw")
    wait_until(lambda: ("clear", "sensor") in changes(one.events()))
    one.terminate()
