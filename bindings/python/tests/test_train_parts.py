"""The trainer's parts, each against a direct calculation."""

from pathlib import Path

import numpy as np
import pytest
import torch
from corehum import RecordingWarning
from corehum.train.augment import Augmentation, Sampler, converted
from corehum.train.background import Background, Exposure, weather
from corehum.train.cwt_cnn import CwtCnnRecipe
from corehum.train.dataset import Options, Recording, hold_out, read
from corehum.train.doubt import NOISE_EXAMPLES, Doubt, noise_loss
from corehum.train.foreign import buzz
from corehum.train.lightdd import LightDDRecipe
from corehum.train.networks import CwtCnn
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
        torch.nn.functional.cross_entropy(network.judge(images)[1], torch.arange(8) % 5).backward()
        optimiser.step()
    plain = CwtCnn(5)
    plain.load_state_dict(recipe.deploy(network, 2.0, Doubt()).state_dict())
    torch.testing.assert_close(plain(images), 2 * network.eval().judge(images)[1], atol=1e-3, rtol=1e-3)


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
    outputs = recipe.deploy(network, 2.0, Doubt())(*inputs)
    torch.testing.assert_close(outputs["logits"], 2 * network(*inputs))
    assert outputs["embedding"].shape == (2, 257)
    torch.testing.assert_close(outputs["embedding"][:, -1:], Doubt()(*network.judge(*inputs)))


def test_training_moves_each_examples_features_by_a_constant_and_leaves_the_spectrogram():
    recipe, random = LightDDRecipe(), np.random.default_rng(0)
    signals = np.stack([random.standard_normal(64_000) + tone(0.02 * (row + 1), 64_000) for row in range(18)])
    signals = signals.astype(np.float32)
    (spectrogram, fmfcc), (seen_spectrogram, seen) = recipe.features(signals), recipe.training_features(signals, random)
    torch.testing.assert_close(seen_spectrogram, spectrogram)
    offsets = (seen - fmfcc)[:, :1]
    torch.testing.assert_close(seen, fmfcc + offsets, atol=1e-4, rtol=1e-4)
    assert 0.25 < (offsets / fmfcc[:-NOISE_EXAMPLES].mean(dim=1).std(dim=0)).std() < 0.35


def test_doubt_is_zero_only_for_a_clear_label_that_is_not_noise():
    hidden = torch.tensor([[-1.0], [0.5], [-1.0]])
    logits = torch.tensor([[0.7, 0.2, 0.1], [0.9, 0.05, 0.05], [0.5, 0.45, 0.05]]).log()
    assert (Doubt()(hidden, logits).ravel() > 10).tolist() == [False, True, True]
    assert Doubt()(hidden, logits)[0] == 0


@pytest.mark.parametrize(("odd", "doubted"), [(5, 5), (400, 20)])
def test_the_limits_of_doubt_give_way_only_to_many_known_windows(odd, doubted):
    hidden, logits = torch.full((1000, 1), -3.0), torch.tensor([[4.0, 0.0]] * 1000)
    hidden[:odd, 0] = torch.linspace(1, 2, odd)
    logits[-odd:, 0] = torch.linspace(0, 0.3, odd)
    doubt = Doubt.allowing(hidden, logits)(hidden, logits)
    assert [int(half.count_nonzero()) for half in doubt.chunk(2)] == [pytest.approx(doubted, abs=1)] * 2


def test_background_is_added_as_often_and_as_loudly_as_asked():
    random, signal = np.random.default_rng(0), 0.01 * tone(0.1, 4000)
    background = Background([7 + 300 * random.standard_normal(50_000, np.float32)])
    added = np.array(
        [(background.added_to(signal, Exposure(0.5, (10, 20)), random) - signal).std() for _ in range(400)]
    )
    below_db = 20 * np.log10(signal.std() / added[added > 0])
    assert 170 < len(below_db) < 230
    np.testing.assert_allclose(np.percentile(below_db, [1, 50, 99]), [10, 15, 20], atol=0.7)


def test_a_brief_recording_of_the_site_is_heard_as_often_as_all_the_weather():
    random = np.random.default_rng(0)
    background = Background([tone(0.1, 90_000)], [tone(0.3, 1000)])
    peaks = np.array([np.abs(np.fft.rfft(background.draw(1000, random))).argmax() for _ in range(400)])
    assert 170 < (peaks == 300).sum() < 230


def test_no_two_clips_of_weather_are_alike():
    clips = np.stack(weather(2000, 100, np.random.default_rng(0)))
    assert clips.shape == (14, 16_000)
    assert np.abs(np.corrcoef(clips) - np.eye(14)).max() < 0.2


def test_buzz_lies_on_multiples_of_the_mains():
    random = np.random.default_rng(0)
    for _ in range(20):
        signal = buzz(8000, 8000, random)
        likeness = np.correlate(signal, signal[:4000])
        # Five cycles at 50 Hz and six at 60 Hz take 800 samples.
        assert likeness[796:805].max() > 0.6 * likeness[0]


def test_a_converter_adds_noise_to_some_examples_and_clips_others():
    random, signal = np.random.default_rng(0), np.random.default_rng(1).standard_normal(2000, np.float32)
    heard = [converted(signal, random) for _ in range(400)]
    same, clipped = sum(own is signal for own in heard), sum((own == own.max()).sum() > 1 for own in heard)
    assert 250 < same < 310
    assert 35 < clipped < 85


def test_no_training_window_spans_a_gap_and_a_fault_after_it_is_found_in_its_place(tmp_path):
    front_end = CwtCnnRecipe().front_end
    window, random = front_end.window, np.random.default_rng(0)
    before, after = random.standard_normal(5 * window // 2), random.standard_normal(3 * window)
    after[:window] = 0
    times = np.concatenate([np.arange(len(before)), 4 * window + np.arange(len(after))]) / front_end.rate
    rows = np.column_stack([times, np.concatenate([before, after])])
    np.savetxt(tmp_path / "a.csv", rows, "%.6f", ",", header="time (s),x", comments="")
    with pytest.warns(RecordingWarning):
        (found,) = read(
            [("a", tmp_path / "a.csv")], front_end, Options(channel=None, rate=None, ignore_times=False), print
        )
    for stretch, expected in zip(found.stretches, [before, after[window:]], strict=True):
        np.testing.assert_allclose(stretch, expected, atol=1e-5)
