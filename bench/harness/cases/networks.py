"""Each case's network in PyTorch. A builder takes the inputs of all windows, and trained weights if it has any."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from corehum.train.networks import CwtCnn, LightDD
from safetensors.torch import load_file
from torch import Tensor, nn

from harness.cases.field import CnnGru, ConvAutoencoder, SmallTransformer

CLASSES = 7


def lightdd(inputs: Sequence[Tensor], weights: Path | None, **sizes: Any) -> nn.Module:
    return _trained(LightDD, weights, "classify") if weights else _settled(LightDD(CLASSES, **sizes), inputs)


def cwt_cnn(inputs: Sequence[Tensor], weights: Path | None, **sizes: Any) -> nn.Module:
    return _trained(CwtCnn, weights, "fc3") if weights else CwtCnn(CLASSES, **sizes)


def without_zeros(inputs: Sequence[Tensor], weights: Path) -> nn.Module:
    """CWT-CNN with biases raised until no dense layer sees a zero: the worst case for a kernel that skips them."""
    network = _trained(CwtCnn, weights, "fc3")

    def lift(layer: Any, _: Any, output: Tensor) -> Tensor:
        shift = 0.1 - output.transpose(0, 1).flatten(1).amin(dim=1)
        layer.bias += shift
        return (output.transpose(1, -1) + shift).transpose(1, -1)

    hooks = [network.get_submodule(name).register_forward_hook(lift) for name in ("conv2", "fc1", "fc2")]
    network(*inputs)
    for hook in hooks:
        hook.remove()
    return network


def raw_cnn(inputs: Sequence[Tensor], weights: None) -> nn.Module:
    """A wide first filter, then small ones, as is usual for machine diagnosis on raw samples."""
    convolutions = [nn.Conv1d(1, 16, 64, stride=16, padding=24)]
    convolutions += [nn.Conv1d(before, after, 3, padding=1) for before, after in pairwise([16, 32, 64, 64, 64])]
    layers: list[nn.Module] = []
    for convolution in convolutions:
        layers += [convolution, nn.BatchNorm1d(convolution.out_channels), nn.ReLU(), nn.MaxPool1d(2)]
    length = inputs[0].shape[-1] // 16 // 2 ** len(convolutions)
    head = nn.Flatten(), nn.Linear(64 * length, 100), nn.ReLU(), nn.Linear(100, CLASSES)
    return _settled(nn.Sequential(*layers, *head), inputs)


def cnn_gru(inputs: Sequence[Tensor], weights: None) -> nn.Module:
    return _settled(CnnGru(CLASSES), inputs)


def transformer(inputs: Sequence[Tensor], weights: None) -> nn.Module:
    return SmallTransformer(CLASSES)


def autoencoder(inputs: Sequence[Tensor], weights: None) -> nn.Module:
    return _settled(ConvAutoencoder(), inputs)


def timm_model(inputs: Sequence[Tensor], weights: None, name: str) -> nn.Module:
    """Pretrained if `name` has a tag after a dot."""
    import timm

    network: nn.Module = timm.create_model(name, pretrained="." in name, exportable=True)
    return network if "." in name else _settled(network, inputs)


def shufflenet(inputs: Sequence[Tensor], weights: None) -> nn.Module:
    from torchvision.models import shufflenet_v2_x1_0

    return _settled(shufflenet_v2_x1_0(), inputs)


def _trained(architecture: type[LightDD | CwtCnn], path: Path, last_layer: str) -> nn.Module:
    tensors = {name: tensor for name, tensor in load_file(path).items() if not name.startswith("corehum.")}
    network = architecture(len(tensors[f"{last_layer}.bias"]))
    network.load_state_dict(tensors)
    return network


def _settled(network: nn.Module, inputs: Sequence[Tensor]) -> nn.Module:
    """Takes BatchNorm's statistics from the inputs, so that activations neither die out nor blow up."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = None
    network.train()(*inputs)
    return network
