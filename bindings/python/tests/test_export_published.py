"""Networks that others wrote. They need timm and torchvision, and the first three download their weights."""

import corehum
import numpy as np
import pytest
import torch
from support import in_pytorch, with_statistics

timm = pytest.importorskip("timm")
torchvision = pytest.importorskip("torchvision")


def seeded(module):
    return with_statistics(module, torch.randn(4, 3, 224, 224))


NETWORKS = {
    "mobilenetv2": lambda: timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True),
    "mobilenetv3": lambda: timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True),
    "resnet18": lambda: timm.create_model("resnet18.a1_in1k", pretrained=True),
    "ghostnet": lambda: seeded(timm.create_model("ghostnet_100")),
    "shufflenetv2": lambda: seeded(torchvision.models.shufflenet_v2_x1_0()),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_logits_agree_with_pytorch(name, tmp_path):
    module, path, unseen = NETWORKS[name](), tmp_path / "model.safetensors", torch.randn(2, 3, 224, 224)
    corehum.export(module, path, torch.randn(1, 3, 224, 224))
    expected = in_pytorch(module, unseen)
    assert np.abs(expected[0] - expected[1]).max() > 0.05, "the logits must depend on the input for this to prove much"
    np.testing.assert_allclose(corehum.Model(path).forward(unseen), expected, rtol=0, atol=1e-3)
    for weights in ("f32", "f16"):
        assert all(stage.agrees for stage in corehum.Model(path, weights=weights).verify())
