"""`corehum-train` from folder to model, on synthetic hums that differ in one harmonic."""

import re
import shutil
import wave
from itertools import product

import corehum
import numpy as np
import pytest
import soundfile
from corehum.train.command import main

RATE = 16_000
HARMONICS = {"normal": 300, "loose core": 1100}


def hum(label, seconds, seed):
    random = np.random.default_rng([seed, HARMONICS[label]])
    time = np.arange(int(seconds * RATE)) / RATE + random.random()
    tones = np.sin(2 * np.pi * 100 * time) + np.sin(2 * np.pi * HARMONICS[label] * time)
    return 0.2 * tones + 0.02 * random.standard_normal(len(time))


def write(path, signal):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((signal * 32767).astype("<i2").tobytes())


def fill(folder, seconds, takes):
    for label in HARMONICS:
        for take in range(takes):
            write(folder / label / f"{take}.wav", hum(label, seconds, take))
    return folder


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path / "recordings", 2, 2)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "model.safetensors"


def train(folder, output, *options, arch="cwt-cnn", steps=10):
    return main(["--arch", arch, str(folder), "-o", str(output), "--steps", str(steps), *options])


@pytest.mark.parametrize(("arch", "seconds", "steps"), [("cwt-cnn", 3, 40), ("lightdd", 24, 30)])
def test_the_model_diagnoses_new_recordings_and_doubts_noise(tmp_path, output, capsys, arch, seconds, steps):
    assert train(fill(tmp_path / "in", seconds, 3), output, "--critical", "loose core", arch=arch, steps=steps) == 0
    assert "2 of 2 recordings" in capsys.readouterr().out
    model = corehum.Model(output)
    assert (model.labels, model.healthy, model.critical) == (["loose core", "normal"], ["normal"], ["loose core"])
    assert all(stage.agrees for stage in model.verify())
    for label, gain in product(HARMONICS, [0.05, 1, 20]):
        said = [window.label for window in model.run(gain * hum(label, seconds, seed=9), RATE)]
        assert set(said) <= {label, None}
        assert said.count(label) > 0.8 * len(said)
    white = np.random.default_rng(0).standard_normal(8 * RATE)
    for noise in (0.1 * white, 0.001 * white.cumsum()):
        assert {window.status for window in model.run(noise, RATE)} == {"unfamiliar"}


@pytest.mark.parametrize(("arch", "seconds", "steps"), [("cwt-cnn", 2, 40), ("lightdd", 16, 10)])
def test_labels_that_differ_on_one_axis_are_learnt_from_several(tmp_path, output, arch, seconds, steps):
    def axes(label, seed):
        return np.stack([hum("normal", seconds, seed + 100), hum(label, seconds, seed)], axis=1)

    for label, take in product(HARMONICS, range(2)):
        (tmp_path / "in" / label).mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "in" / label / f"{take}.wav", axes(label, take), RATE)
    assert train(tmp_path / "in", output, "--channel", "2,1", arch=arch, steps=steps) == 0
    model = corehum.Model(output)
    assert (model.channels, model.channel) == (2, "2,1")
    assert all(stage.agrees for stage in model.verify())
    for label in HARMONICS:
        said = [window.label for window in model.run(axes(label, seed=9), RATE)]
        assert said.count(label) > 0.7 * len(said)


def test_the_sites_own_background_becomes_familiar(tmp_path, folder, output):
    def siren(seconds):
        time = np.arange(seconds * RATE) / RATE
        return 0.1 * np.sign(np.sin(2 * np.pi * 2100 * time)) * (np.sin(2 * np.pi * 31 * time) > 0)

    def novelty(*options):
        assert train(folder, output, *options, steps=40) == 0
        windows = corehum.Model(output).run(hum("normal", 2, seed=9) + siren(2), RATE)
        return np.median([window.novelty for window in windows])

    write(tmp_path / "site/siren.wav", siren(3) + 0.001 * hum("normal", 3, seed=8))
    assert novelty("--background", str(tmp_path / "site")) < min(1, 0.7 * novelty())


@pytest.mark.parametrize("signal", [np.zeros(RATE), hum("normal", 0.1, 0)])
def test_a_background_with_nothing_to_hear_is_refused(tmp_path, folder, output, capsys, signal):
    write(tmp_path / "site/night.wav", signal)
    assert train(folder, output, "--background", str(tmp_path / "site")) == 1
    assert "has no background to mix in" in capsys.readouterr().err


def test_the_seed_decides_the_bytes(folder, output):
    def model(seed):
        assert train(folder, output, "--seed", seed) == 0
        return output.read_bytes()

    assert model("1") == model("1") != model("2")


def test_the_report_names_what_was_left_out_or_split_in_time(folder, output, capsys):
    shutil.copy(folder / "normal/0.wav", folder / "normal/1.wav")
    write(folder / "normal/short.wav", hum("normal", 0.1, 5))
    write(folder / "loose core/unplugged.wav", np.concatenate([hum("loose core", 1.6, 5), np.zeros(int(0.8 * RATE))]))
    (folder / "normal/.DS_Store").write_bytes(b"\0\0\0\1Bud1")
    assert train(folder, output, "--healthy", "") == 0
    report, notes = capsys.readouterr()
    assert "1.wav is a copy of" in notes
    assert "short.wav is shorter than one window" in notes
    assert "5 of 15 windows are left out (5 silent)" in notes
    assert "for want of a second recording: normal." in report
    assert "No label is marked healthy" in report


def test_windows_with_missing_values_are_left_out(folder, output, capsys):
    signal = hum("normal", 2, 7)
    signal[2560 * 5] = np.nan
    np.save(folder / "normal/gap.npy", signal)
    assert train(folder, output, "--rate", str(RATE)) == 0
    assert "non-finite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda folder: shutil.rmtree(folder / "loose core"), [], "corehum baseline"),
        (lambda folder: write(folder / "arcing/0.wav", hum("normal", 1, 8)), [], "arcing has 0.96 s.*needs 1.92 s"),
        (lambda folder: write(folder / "arcing/0.wav", np.zeros(9 * RATE)), [], "arcing has 0 s"),
        (lambda folder: shutil.copy(folder / "normal/0.wav", folder / "loose core/x.wav"), [], "under two labels"),
        (lambda folder: (folder / "normal/bad.wav").write_bytes(b"RIFF\0\0\0\0WAVE"), [], "bad.wav"),
        (
            lambda folder: [(folder / a).rename(folder / b) for a, b in zip(HARMONICS, ["train", "test"], strict=True)],
            [],
            "holds splits",
        ),
        (None, ["--healthy", "Normal"], "the labels are loose core, normal"),
        (None, ["--critical", "normal"], "both healthy and critical"),
        (None, ["--background", "missing"], "missing"),
        (None, ["--channel", "2"], "channel"),
        (None, ["-o", "missing/model.safetensors"], "cannot write"),
        (None, ["-o", "model.plan"], "corehum compile"),
    ],
)
def test_a_refusal_names_the_cause_and_keeps_the_old_model(folder, output, capsys, spoil, options, message):
    if spoil:
        spoil(folder)
    output.write_bytes(b"old")
    assert train(folder, output, *options) == 1
    assert re.search(f"error: .*{message}", capsys.readouterr().err)
    assert output.read_bytes() == b"old"
