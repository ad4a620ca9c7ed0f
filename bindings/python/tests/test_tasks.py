"""Autoencoders, several labels at once, and windows of several channels."""

import warnings

import corehum
import numpy as np
import pytest
import soundfile
import torch
from support import Net, hum, in_pytorch
from torch import nn

RATE, WINDOW = 8000, 1080
MEL = {
    "rate": RATE,
    "window": WINDOW,
    "stages": [{"op": "stft", "length": 120, "hop": 64}, {"op": "mel", "bands": 12, "log": {"offset": 1e-4}}],
}
FRONT_END = corehum.FrontEnd(MEL)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def features_of(samples):
    return FRONT_END(samples[: len(samples) // WINDOW * WINDOW].reshape(-1, WINDOW))["mel"]


def whole(samples):
    return samples[: len(samples) // WINDOW * WINDOW]


def framewise():
    return nn.Sequential(nn.Linear(12, 4), nn.Tanh(), nn.Linear(4, 12))


def error(module, features):
    return np.square(in_pytorch(module, features).reshape(features.shape) - features).mean(axis=(1, 2, 3))


AUTOENCODERS = {
    "frames": framewise,
    "flat": lambda: nn.Sequential(nn.Flatten(), nn.Linear(192, 8), nn.ReLU(), nn.Linear(8, 192)),
    "sigmoid": lambda: nn.Sequential(nn.Flatten(), nn.Linear(192, 8), nn.Linear(8, 192), nn.Sigmoid()),
    "convolutions": lambda: nn.Sequential(nn.Conv2d(1, 2, 3, padding=1), nn.ReLU(), nn.Conv2d(2, 1, 3, padding=1)),
}


@pytest.mark.parametrize("make", AUTOENCODERS.values(), ids=AUTOENCODERS)
def test_an_autoencoder_gives_its_error_and_no_label_until_it_is_calibrated(path, make):
    module, samples = make(), whole(hum(1, RATE))
    model = corehum.export(module, path, features_of(samples)[:2], front_end=MEL)
    windows = model.run(samples, RATE)
    assert (model.task, model.labels, model.healthy) == ("autoencoder", ["normal", "abnormal"], ["normal"])
    assert {(window.status, window.label, window.score) for window in windows} == {("uncalibrated", None, None)}
    found = [window.reconstruction_error for window in windows]
    np.testing.assert_allclose(found, error(module, features_of(samples)), rtol=1e-4)
    assert all(stage.agrees for stage in model.verify())


@pytest.mark.parametrize(
    ("function", "task"),
    [
        (lambda self, x: {"target": x / 4 + 1, "reconstruction": self.coder(x / 4 + 1)}, None),
        (lambda self, x: ((self.coder(x / 4 + 1) - (x / 4 + 1)) ** 2).mean(dim=(1, 2, 3)), "autoencoder"),
    ],
)
def test_an_autoencoder_may_name_its_own_target_or_compute_its_own_error(path, function, task):
    coder, samples = framewise(), whole(hum(1, RATE))
    model = corehum.export(Net(function, coder=coder), path, features_of(samples)[:2], front_end=MEL, task=task)
    found = [window.reconstruction_error for window in model.run(samples, RATE)]
    np.testing.assert_allclose(found, error(coder, features_of(samples) / 4 + 1), rtol=1e-4)


MEAN, SPREAD = torch.linspace(-5, -2, 12), torch.linspace(2, 3, 12)


def by_its_own_statistics(self, x):
    mean, spread = x.mean((2, 3), keepdim=True), x.std((2, 3), keepdim=True)
    return self.coder((x - mean) / spread) * spread + mean


@pytest.mark.parametrize(
    ("function", "target"),
    [
        (lambda self, x: self.coder((x - MEAN) / SPREAD), lambda x: (x - MEAN.numpy()) / SPREAD.numpy()),
        (lambda self, x: self.coder((x - MEAN) / SPREAD) * SPREAD + MEAN, lambda x: x),
        (by_its_own_statistics, lambda x: x),
    ],
)
def test_an_autoencoder_that_normalises_is_compared_in_the_scale_that_it_ends_in(path, function, target):
    module, samples = Net(function, coder=framewise()), whole(hum(1, RATE))
    features = features_of(samples)
    windows = corehum.export(module, path, features[:2], front_end=MEL).run(samples, RATE)
    expected = np.square(in_pytorch(module, features) - target(features)).mean(axis=(1, 2, 3))
    np.testing.assert_allclose([window.reconstruction_error for window in windows], expected, rtol=1e-4)


def test_an_autoencoder_that_turns_its_input_is_compared_in_that_order(path):
    coder, samples = AUTOENCODERS["flat"](), whole(hum(1, RATE))
    module = Net(lambda self, x: self.coder(x.transpose(2, 3)), coder=coder)
    model = corehum.export(module, path, features_of(samples)[:2], front_end=MEL)
    found = [window.reconstruction_error for window in model.run(samples, RATE)]
    np.testing.assert_allclose(found, error(coder, features_of(samples).swapaxes(2, 3)), rtol=1e-4)


def test_a_trained_autoencoder_finds_a_new_tone_once_it_is_calibrated(path, tmp_path):
    module, healthy = framewise(), hum(10, RATE)
    features, optimiser = torch.from_numpy(features_of(healthy)), torch.optim.Adam(module.parameters(), 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        nn.functional.mse_loss(module(features), features).backward()
        optimiser.step()
    corehum.export(module, path, features[:2], front_end=MEL)
    soundfile.write(tmp_path / "healthy.wav", healthy, RATE, "FLOAT")
    for recordings in ([healthy], tmp_path / "healthy.wav", tmp_path):
        corehum.calibrate(path, recordings, tmp_path / "calibrated.plan", rate=RATE)
        model, later = corehum.Model(tmp_path / "calibrated.plan"), hum(3, RATE, seed=1)
        whistle = 0.05 * np.sin(2 * np.pi * 2500 * np.arange(len(later)) / RATE)
        assert {window.label for window in model.run(later, RATE)} == {"normal"}
        assert {(window.label, window.score > 1) for window in model.run(later + whistle, RATE)} == {("abnormal", True)}


@pytest.mark.parametrize(("ending", "task"), [([nn.Sigmoid()], None), ([], "multi-label")])
def test_each_of_several_labels_holds_by_its_own_sigmoid(path, ending, task):
    scores, samples = nn.Sequential(nn.Flatten(), nn.BatchNorm1d(192), nn.Linear(192, 3)), whole(hum(4, RATE))
    scores[1].momentum = 1.0
    scores(torch.from_numpy(features_of(samples)))
    module, labels = nn.Sequential(scores, *ending), ["a", "b", "c"]
    model = corehum.export(module, path, features_of(samples)[:2], labels, MEL, task=task, thresholds={"c": 0.4})
    expected = torch.from_numpy(in_pytorch(scores, features_of(samples))).sigmoid().numpy()
    windows = model.run(samples, RATE)
    np.testing.assert_allclose([list(window.probabilities.values()) for window in windows], expected, atol=1e-4)
    holding = [np.compress(row > [0.5, 0.5, 0.4], labels).tolist() for row in expected]
    assert (model.task, [window.labels for window in windows]) == ("multi-label", holding)
    assert {len(labels) for labels in holding} == {0, 1, 2, 3}
    assert all((window.label is None) == (not window.labels) for window in windows)


def axes(seconds, seed=0):
    return np.stack([gain * hum(seconds, RATE, 3 * seed + axis) for axis, gain in enumerate([1, 0.3, 2])])


def write_table(path, samples):
    rows = np.column_stack([np.arange(samples.shape[1]) / RATE, samples.T])
    np.savetxt(path, rows, "%.9g", ",", header="time (s),x,y,z", comments="")
    return path


def test_three_axes_give_what_pytorch_does_from_an_array_or_a_file(path, tmp_path):
    module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2))
    samples = axes(3 * WINDOW / RATE)
    features = np.concatenate([features_of(axis) for axis in samples], axis=1)
    windows = samples.reshape(3, 3, WINDOW).swapaxes(0, 1)
    model = corehum.export(module, path, features, ["a", "b"], {**MEL, "channels": 3}, example_samples=windows)
    assert (model.channels, model.inputs) == (3, {"mel": (3, 16, 12)})
    assert all(stage.agrees for stage in model.verify())

    table, padded = (
        write_table(tmp_path / "xyz.csv", samples),
        np.stack([samples[2], samples[0], samples[0], samples[1]]),
    )
    soundfile.write(tmp_path / "xyz.wav", samples.T, RATE, "FLOAT")
    for found in (
        model.run(samples, RATE),
        model.run(samples.T, RATE),
        model.run(padded, RATE, channel=[2, 4, 1]),
        model.run(table),
        model.run(table, channel="x,y,z"),
        model.run(tmp_path / "xyz.wav"),
    ):
        np.testing.assert_allclose([window.logits for window in found], in_pytorch(module, features), atol=1e-4)
    np.testing.assert_array_equal(corehum.read_recording(table, channel=["z", "x"])[0], samples[[2, 0]])

    dead = model.run(samples * [[1], [0], [1]], RATE)[0]
    assert (dead.status, dead.faulty_channel) == ("silent", 2)
    for wrong in (samples[0], samples[:2], padded):
        with pytest.raises(corehum.Error, match="takes 3"):
            model.run(wrong, RATE)


def test_a_baseline_of_three_axes_finds_a_fault_on_the_last_alone(tmp_path):
    table, later = write_table(tmp_path / "healthy.csv", axes(6)), axes(1, seed=1)
    with warnings.catch_warnings(action="ignore", category=corehum.RecordingWarning):
        models = [corehum.baseline(table), corehum.baseline([axes(6)], rate=RATE)]
    assert [model.channel for model in models] == ["x,y,z", "1,2,3"]
    for model in models:
        healthy, faulty = model.run(later, RATE)[0], model.run(later * [[1], [1], [3]], RATE)[0]
        assert (healthy.label, faulty.label) == ("normal", "abnormal")
        assert {finding.channel for finding in faulty.findings} == {3}
