"""Unfamiliar input and baselines, and agreement with the command line."""

import dataclasses
import json
import os
import subprocess

import corehum
import numpy as np
import pytest
import soundfile
from support import hum

RATE = 8000


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "known" / "normal").mkdir(parents=True)
    for seed in range(4):
        soundfile.write(tmp_path / "known" / "normal" / f"{seed}.wav", hum(16, RATE, seed), RATE)
    return tmp_path / "known"


def whistle(seconds):
    return hum(seconds, RATE, 9) + 0.5 * np.sin(2 * np.pi * 2500 * np.arange(seconds * RATE) / RATE)


@pytest.mark.parametrize("kind", ["safetensors", "plan"])
def test_a_calibrated_model_gives_unfamiliar_input_no_label(cwt_cnn, folder, tmp_path, kind):
    plain, source, output = corehum.Model(cwt_cnn[1]), cwt_cnn[1], tmp_path / f"calibrated.{kind}"
    if kind == "plan":
        plain.save(source := tmp_path / "plain.plan")
    corehum.calibrate(source, folder, output)
    assert output.read_bytes().startswith(b"COREHUM") == (kind == "plan")

    model = corehum.Model(output)
    assert (
        np.mean([window.status == "ok" and window.novelty <= 1 for window in model.run(hum(16, RATE, 9), RATE)]) > 0.9
    )
    for window, before in zip(model.run(whistle(2), RATE), plain.run(whistle(2), RATE), strict=True):
        assert (window.status, window.label, before.status, before.novelty) == ("unfamiliar", None, "ok", None)
        assert window.novelty > 1
        np.testing.assert_array_equal(window.logits, before.logits)
    assert model.verify() == plain.verify()


def test_a_calibrated_file_is_what_its_name_says(cwt_cnn, folder, tmp_path):
    plan, weights = tmp_path / "known.plan", tmp_path / "weights.safetensors"
    corehum.calibrate(cwt_cnn[1], folder, plan)
    corehum.Model(plan).save(tmp_path / "saved.plan")
    assert plan.read_bytes() == (tmp_path / "saved.plan").read_bytes()

    weights.write_bytes(b"a week of training")
    with pytest.raises(corehum.Error, match=r"name it \.plan"):
        corehum.calibrate(plan, folder, weights)
    assert weights.read_bytes() == b"a week of training"


@pytest.mark.filterwarnings("ignore:no recording is labelled")
def test_no_recording_is_ever_replaced_but_a_model_may_replace_itself(cwt_cnn, folder, tmp_path):
    recording, model, link = folder / "normal" / "0.wav", tmp_path / "model", tmp_path / "link.plan"
    sound, few = recording.read_bytes(), [hum(2, RATE)]
    model.write_bytes(cwt_cnn[1].read_bytes())
    link.symlink_to(recording)
    for write in (
        lambda output: corehum.calibrate(model, [("normal", recording)], output),
        lambda output: corehum.learn_ranges(model, few, output, rate=RATE),
        corehum.Model(model).save,
    ):
        for output in (recording, link):
            with pytest.raises(corehum.Error, match="is not replaced"):
                write(output)
    with pytest.raises(corehum.Error, match="not a plan file"):
        corehum.Model(model).save(model)
    assert (recording.read_bytes(), model.read_bytes()) == (sound, cwt_cnn[1].read_bytes())

    corehum.calibrate(model, [("normal", recording)], model)
    corehum.learn_ranges(model, few, model, rate=RATE)
    for _ in range(2):
        corehum.Model(model, weights="int8").save(tmp_path / "plan")


def test_calibration_needs_a_working_sensor(cwt_cnn, tmp_path):
    with pytest.raises(corehum.Error, match="windows"):
        corehum.calibrate(cwt_cnn[1], [("normal", np.zeros(10 * RATE))], tmp_path / "out", rate=RATE)
    assert not (tmp_path / "out").exists()


def command(*arguments):
    if "COREHUM" not in os.environ:
        pytest.skip("needs the path of the corehum binary in COREHUM")
    return subprocess.run([os.environ["COREHUM"], *arguments], check=True, capture_output=True, text=True).stdout


def test_the_command_line_compiles_verifies_and_runs_an_export_alike(lightdd, tmp_path):
    plan, recording = tmp_path / "model.plan", tmp_path / "hum.wav"
    soundfile.write(recording, np.concatenate([hum(8, 44_100), np.zeros(5 * 44_100)]), 44_100)
    command("compile", lightdd[1], "-o", plan)
    assert "fmfcc" in command("verify", plan)
    lines = [json.loads(line) for line in command("run", plan, recording, "--json").splitlines()]
    windows = corehum.Model(plan).run(recording, indicators=True)
    assert [window.status for window in windows] == ["ok", "ok", "silent", "silent"]
    for line, window in zip(lines, windows, strict=True):
        assert (line["start"], line["status"], line["label"]) == (window.start, window.status, window.label)
        np.testing.assert_array_equal(np.float32(line["logits"]), window.logits)
    assert lines[0]["indicators"] == pytest.approx(dataclasses.asdict(windows[0].indicators))


def test_a_baseline_gives_a_score_and_the_bands_that_moved(folder, tmp_path):
    command("baseline", *corehum.find_recordings(folder), "--detector", "broadband", "-o", tmp_path / "baseline.plan")
    model = corehum.Model(tmp_path / "baseline.plan")
    healthy, faulty = model.run(hum(4, RATE, 9), RATE)[0], model.run(whistle(4), RATE)[0]
    assert (healthy.label, faulty.label) == ("normal", "abnormal")
    assert healthy.score < 1 < faulty.score
    assert any(band.low_hz < 2500 < band.high_hz and band.change_db > 20 for band in faulty.moved_bands)
    assert all(stage.agrees for stage in model.verify())


def transformer(seconds, rise_db=0):
    time = np.arange(seconds * RATE) / RATE
    tones = sum(0.05 / k * 10 ** (rise_db * (k == 4) / 20) * np.sin(2 * np.pi * 50.05 * k * time) for k in (2, 4, 6, 8))
    return tones + np.random.default_rng(seconds).normal(0, 3e-4, len(time))


def test_a_hum_baseline_names_what_moved_and_remembers_its_channel():
    def beside_noise(samples):
        return np.stack([np.random.default_rng(1).normal(0, 0.5, len(samples)), samples], axis=1)

    with pytest.warns(corehum.RecordingWarning, match="cover too little"):
        model = corehum.baseline([beside_noise(transformer(10))], rate=RATE, channel=2)
    healthy, faulty = (model.run(beside_noise(transformer(1, rise)), RATE)[0] for rise in (0, 6))
    assert (model.channel, healthy.label, healthy.findings, faulty.label) == ("2", "normal", [], "abnormal")
    assert faulty.findings == [corehum.Finding("even-harmonics", 4, 175, 225, pytest.approx(6, abs=0.2))]
    assert model.run(transformer(1), RATE)[0].label == "normal"

    drowned = model.run(beside_noise(transformer(1)), RATE, channel=1)[0]
    assert (drowned.status, drowned.label) == ("masked", None)
    assert healthy.background.score < 1 < drowned.background.score

    extended = corehum.baseline([transformer(5, 6)], rate=RATE, extend=model)
    assert (extended.channel, extended.run(transformer(1, 6), RATE)[0].label) == ("2", "normal")
