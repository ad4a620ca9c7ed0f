"""Int8 plans, against PyTorch."""

import corehum
import numpy as np
import pytest
import torch
from support import hum, in_pytorch, operators_of
from torch import nn


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_ranges_come_from_example_tensors(tmp_path):
    module = nn.Sequential(nn.Conv2d(3, 32, 5, 2), nn.ReLU(), nn.Conv2d(32, 48, 1), nn.Flatten(), nn.Linear(1728, 20))
    examples, unseen = torch.randn(2, 16, 3, 16, 16)
    corehum.export(module.eval(), tmp_path / "net.safetensors", examples)
    model = corehum.Model(tmp_path / "net.safetensors", weights="int8", examples=examples)
    model.save(tmp_path / "net.plan")
    assert operators_of(tmp_path / "net.plan").count("integer_convolution") == 3
    assert "on 16 examples" in model.remarks[0]
    for gain in (1, 50):
        assert 0 < relative_error(model.forward(gain * unseen), in_pytorch(module, gain * unseen)) < 0.04
    assert all(stage.error <= stage.tolerance for stage in model.verify())
    with pytest.raises(corehum.Error, match="must have the shape"):
        corehum.Model(tmp_path / "net.safetensors", weights="int8", examples=[examples[:, 0]])
    with pytest.raises(corehum.Error, match="takes tensors"):
        corehum.Model(tmp_path / "net.safetensors", weights="int8", recordings=[hum(1, 8000)], rate=8000)


def test_a_large_export_keeps_a_test(tmp_path):
    module, example = nn.Sequential(nn.Conv2d(128, 128, 3), nn.AdaptiveAvgPool2d(1)), torch.randn(1, 128, 86, 86)
    corehum.export(module, tmp_path / "large.safetensors", example)
    model = corehum.Model(tmp_path / "large.safetensors", weights="int8", examples=example)
    assert all(stage.agrees for stage in model.verify())


def test_ranges_come_from_recordings_or_from_the_model(cwt_cnn, tmp_path):
    (module, path), recordings, unseen = cwt_cnn, [hum(2, 8000)], hum(1, 8000, seed=1)
    with pytest.raises(corehum.Error, match="carries none"):
        corehum.Model(path, weights="int8")
    with pytest.raises(corehum.Error, match='only weights="int8"'):
        corehum.Model(path, recordings=recordings, rate=8000)

    learnt = corehum.Model(path, weights="int8", recordings=recordings, rate=8000)
    remarks = corehum.learn_ranges(path, recordings, tmp_path / "ranged.safetensors", rate=8000)
    assert remarks == learnt.remarks and "12 windows keep their top label" in remarks[0]
    carried = corehum.Model(tmp_path / "ranged.safetensors", weights="int8")
    images = learnt.features(unseen, 8000)["image"]
    assert np.array_equal(learnt.forward(images), carried.forward(images))
    assert relative_error(learnt.forward(images), in_pytorch(module, images)) < 0.02
