"""The test that a model file carries."""

from pathlib import Path

import corehum
import numpy as np
import pytest
import safetensors.numpy
import tomli_w
import torch
from support import description_of


def altered(source, target, change):
    tensors, description = safetensors.numpy.load_file(source), description_of(source)
    change(tensors, description)
    safetensors.numpy.save_file(tensors, target, {"corehum": tomli_w.dumps(description)})
    return target


def without_test(tensors, _):
    for name in [name for name in tensors if name.startswith("corehum.test.")]:
        del tensors[name]


def models_on_each_kernel_set(path, monkeypatch, weights="f32"):
    best = corehum.Model(path).isa
    for isa in {"portable", best, "avx2" if best == "avx512" else best}:
        monkeypatch.setenv("COREHUM_ISA", isa)
        yield corehum.Model(path, weights=weights)


@pytest.mark.parametrize("weights", ["f32", "f16"])
@pytest.mark.parametrize("architecture", ["lightdd", "cwt_cnn"])
def test_every_stage_agrees_on_every_kernel_set(architecture, weights, request, monkeypatch):
    for model in models_on_each_kernel_set(request.getfixturevalue(architecture)[1], monkeypatch, weights):
        stages = model.verify()
        assert [stage.name for stage in stages] == [*model.stages, "embedding", "logits"]
        assert [stage for stage in stages if not stage.agrees] == []


@pytest.mark.parametrize("shading", ["stepped", "contours"])
def test_a_pixel_that_rounds_into_the_next_colour_is_no_fault(shading, tmp_path, monkeypatch):
    wavelets = {"op": "cwt", "wavelet": "cmor3-3", "frequencies": {"from": 4000, "to": 31, "count": 255}, "hop": 5}
    front_end = {
        "rate": 8000,
        "window": 1280,
        "stages": [wavelets, {"op": "image", "shading": shading, "colours": "jet"}],
    }
    module = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    corehum.export(module, tmp_path / "model", torch.rand(1, 3, 255, 256), front_end=front_end)
    for model in models_on_each_kernel_set(tmp_path / "model", monkeypatch):
        assert [stage for stage in model.verify() if not stage.agrees] == []
    wrong = altered(tmp_path / "model", tmp_path / "wrong", stage_option(1, colours="viridis"))
    assert next(stage.name for stage in corehum.Model(wrong).verify() if not stage.agrees) == "image"


def stage_option(index, **options):
    return lambda _, description: description["front_end"]["stages"][index].update(options)


def scaled(name, factor):
    return lambda tensors, _: tensors.update({name: tensors[name] * np.float32(factor)})


@pytest.mark.parametrize("weights", ["f32", "f16"])
@pytest.mark.parametrize(
    ("change", "first"),
    [
        (lambda _, description: description["front_end"].update(pre_emphasis=0.96), "spectrogram"),
        (stage_option(0, taper="hamming"), "spectrogram"),
        (stage_option(2, high=7990), "mel"),
        (stage_option(3, orthonormal=True), "mfcc"),
        (stage_option(5, columns=list(range(20))), "fmfcc"),
        (scaled("lstm.weight_hh_l0_reverse", 0.5), "embedding"),
        (scaled("blocks.2.ghost.0.weight", -1), "embedding"),
        (scaled("classify.weight", 1.05), "logits"),
    ],
)
def test_the_first_wrong_stage_is_named(lightdd, change, first, weights, tmp_path):
    model = corehum.Model(altered(lightdd[1], tmp_path / "model.safetensors", change), weights=weights)
    assert next(stage.name for stage in model.verify() if not stage.agrees) == first


def test_the_test_is_a_small_part_of_the_file(lightdd):
    tensors = safetensors.numpy.load_file(lightdd[1])
    assert sum(values.nbytes for name, values in tensors.items() if name.startswith("corehum.")) < 32 << 10


def test_a_model_without_a_test_gets_the_portable_kernels_values(cwt_cnn, tmp_path, monkeypatch):
    plans = set()
    for model in models_on_each_kernel_set(altered(cwt_cnn[1], tmp_path / "plain", without_test), monkeypatch):
        assert [stage.agrees for stage in model.verify()] == [True] * 4
        model.save(tmp_path / "model.plan")
        plans.add((tmp_path / "model.plan").read_bytes())
    assert len(plans) == 1


def test_a_file_from_the_first_release_still_verifies():
    stages = corehum.Model(Path(__file__).parent / "fixtures" / "exported.safetensors").verify()
    assert [(stage.name, stage.agrees) for stage in stages] == [("mel", True), ("embedding", True), ("logits", True)]
