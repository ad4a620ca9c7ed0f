"""Fixtures for the package's tests. PyTorch is the oracle throughout."""

import corehum
import pytest
import torch
from corehum.train.networks import CwtCnn, LightDD
from support import with_statistics

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def cwt_cnn(tmp_path_factory):
    """A seeded CWT-CNN, and the file that it was exported to."""
    torch.manual_seed(1)
    module, path = CwtCnn(3).eval(), tmp_path_factory.mktemp("models") / "cwt-cnn.safetensors"
    corehum.export(module, path, torch.rand(2, 3, 64, 64), ["normal", "loose", "short"], "cwt-cnn", healthy="normal")
    return module, path


@pytest.fixture(scope="session")
def lightdd(tmp_path_factory):
    """A seeded LightDD, and the file that it was exported to."""
    torch.manual_seed(2)
    features = corehum.FrontEnd("lightdd")(torch.randn(2, 64_000))
    examples = tuple(torch.from_numpy(features[name]) for name in ("spectrogram", "fmfcc"))
    module, path = with_statistics(LightDD(4), *examples), tmp_path_factory.mktemp("models") / "lightdd.safetensors"
    corehum.export(module, path, examples, list("abcd"), "lightdd")
    return module, path
