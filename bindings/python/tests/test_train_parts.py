"""The trainer's parts, each against a direct calculation."""

from pathlib import Path

import numpy as np
import pytest
import torch
from corehum.train.augment import Augmentation, Sampler
from corehum.train.cwt_cnn import CwtCnnRecipe
from corehum.train.dataset import Recording, hold_out
from corehum.train.lightdd import LightDDRecipe
from corehum.train.networks import CwtCnn
from corehum.train.recipe import NOISE_EXAMPLES, noise_loss
from corehum.train.validate import Validation

UNALTERED = Augmentation(speed=0, tilt_db=0)


def recording(label, *stretches, window=10):
    return Recording(label, Path("file"), [np.asarray(stretch, np.float32) for stretch in stretches], window)


def tone(cycles_per_sample, length):
    return np.sin(2 * np.pi * cycles_per_sample * np.arange(length)).astype(np.float32)


def test_no_recording_is_on_both_sides_of_the_split():
    recordings = [recording(label, np.zeros(30)) for label in "a" * 10 + "bb"]
    split = hold_out(recordings, "ab", np.random.default_rng(0))
    assert [held.label for held in split.validation] == ["a", "a", "b"]
    assert set(split.training) == set(recordings) - set(split.validation)
    assert split.split_in_time == []


@pytest.mark.parametrize("lengths", [[30], [39], [10, 10, 10], [25, 100, 13], [1000]])
def test_a_lone_recording_is_split_in_time_with_a_gap(lengths):
    stretches = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    split = hold_out([recording("a", *stretches)], "a", np.random.default_rng(0))
    (learnt,), (held,) = split.training, split.validation
    assert held.stretches[0][0] - learnt.stretches[-1][-1] > 10
    assert split.split_in_time == ["a"]


def test_labels_and_recordings_are_drawn_evenly_whatever_their_length():
    tones = [("a", 0.1, 90_000), ("a", 0.2, 1000), ("b", 0.3, 1000)]
    recordings = [recording(label, tone(pitch, length), window=1000) for label, pitch, length in tones]
    signals, targets = Sampler(recordings, "ab", UNALTERED, np.random.default_rng(0)).draw(400, 1000)
    peaks = np.abs(np.fft.rfft(signals)).argmax(axis=1)
    assert ((peaks == 300) == (targets == 1)).all()
    assert targets.sum() == 200
    assert 70 < (peaks == 200).sum() < 130


def test_without_alteration_the_samples_are_the_recordings_own():
    signal = np.random.default_rng(0).standard_normal(1280).astype(np.float32)
    before = signal.copy()
    same = UNALTERED.apply(signal, 1280, np.random.default_rng(0))
    np.testing.assert_allclose(same - same.mean(), signal - signal.mean(), atol=1e-5)
    np.testing.assert_array_equal(signal, before)


def test_a_change_of_speed_moves_a_tone_within_bounds_and_adds_no_noise():
    random = np.random.default_rng(0)
    altered = [Augmentation(speed=0.03, tilt_db=1).apply(tone(0.1003, 50_000), 1280, random) for _ in range(60)]
    spectra = np.abs(np.fft.rfft(np.stack(altered) * np.blackman(1280), 12_800))
    speeds = spectra.argmax(axis=1) / 12_800 / 0.1003
    assert 0.969 < speeds.min() < 0.985
    assert 1.015 < speeds.max() < 1.031
    assert (spectra[:, 2000:].max(axis=1) < 1e-4 * spectra.max(axis=1)).all()


def test_the_pick_is_the_top_of_the_papers_fisher_ratio():
    recipe, random = LightDDRecipe(), np.random.default_rng(0)
    signals = {pitch: random.standard_normal(128_000) + 3 * tone(pitch, 128_000) for pitch in (0.01, 0.05, 0.3)}
    recordings = [recording(str(pitch), signal, window=64_000) for pitch, signal in signals.items()]
    frames = [recipe.front_end(np.stack(list(own.windows())))["candidates"].reshape(-1, 36) for own in recordings]
    between = sum((own.mean(axis=0) - np.vstack(frames).mean(axis=0)) ** 2 for own in frames)
    best = np.sort(np.argsort(between / sum(own.var(axis=0) for own in frames))[-20:])

    recipe.choose_features(recordings)
    _, fmfcc = recipe.features(next(recordings[0].windows())[None])
    np.testing.assert_array_equal(fmfcc[0], frames[0][:398, best])


def test_the_trained_cwt_cnn_folds_into_the_papers_network():
    torch.manual_seed(0)
    recipe = CwtCnnRecipe()
    network, images = recipe.network(5), torch.rand(8, 3, 64, 64)
    optimiser = torch.optim.Adam(network.parameters(), 0.05)
    for _ in range(25):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(images), torch.arange(8) % 5).backward()
        optimiser.step()
    plain = CwtCnn(5)
    plain.load_state_dict(recipe.deploy(network, 2.0).state_dict())
    torch.testing.assert_close(plain(images), 2 * network.eval()(images), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("wrong", "confidence"), [(100, 0.8), (25, 0.95), (0, 1001 / 1002)])
def test_scaled_probabilities_equal_the_share_that_is_right(wrong, confidence):
    first = torch.tensor([[3.0, 0.0]] * (500 - wrong) + [[0.0, 3.0]] * wrong)
    validation = Validation([first, first.flip(1)], [0, 1])
    doubt = float(torch.sigmoid(torch.tensor(-3 * validation.logit_scale())))
    assert doubt == pytest.approx(1 - confidence, rel=0.1)
    assert validation.confusion().tolist() == [[500 - wrong, wrong], [wrong, 500 - wrong]]


def test_the_noise_unit_is_pushed_up_for_noise_and_down_for_the_rest():
    hidden = torch.zeros(8, 3, requires_grad=True)
    noise_loss(hidden).backward()
    assert hidden.grad[:, 0].sign().tolist() == [1] * (8 - NOISE_EXAMPLES) + [-1] * NOISE_EXAMPLES
    assert not hidden.grad[:, 1:].any()


def test_the_deployed_lightdd_gives_the_trained_logits():
    torch.manual_seed(0)
    recipe = LightDDRecipe()
    network, inputs = recipe.network(3).eval(), (torch.randn(2, 1, 40, 256), torch.randn(2, 40, 20))
    with torch.no_grad():
        network.fuse.bias[0] = 1
    outputs = recipe.deploy(network, 2.0)(*inputs)
    torch.testing.assert_close(outputs["logits"], 2 * network(*inputs))
    assert outputs["embedding"].shape == (2, 257)


def test_training_moves_each_examples_features_by_a_constant_and_leaves_the_spectrogram():
    recipe, random = LightDDRecipe(), np.random.default_rng(0)
    signals = np.stack([random.standard_normal(64_000) + tone(0.02 * (row + 1), 64_000) for row in range(18)])
    signals = signals.astype(np.float32)
    (spectrogram, fmfcc), (seen_spectrogram, seen) = recipe.features(signals), recipe.training_features(signals, random)
    torch.testing.assert_close(seen_spectrogram, spectrogram)
    offsets = (seen - fmfcc)[:, :1]
    torch.testing.assert_close(seen, fmfcc + offsets, atol=1e-4, rtol=1e-4)
    assert 0.25 < (offsets / fmfcc[:-NOISE_EXAMPLES].mean(dim=1).std(dim=0)).std() < 0.35
