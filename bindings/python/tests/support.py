"""What several test files use."""

import json
import tomllib

import numpy as np
import torch
from safetensors import safe_open
from torch import nn


class Net(nn.Module):
    """A module from a function of itself and its inputs, with the given attributes."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.function = function
        for name, attribute in attributes.items():
            setattr(self, name, attribute)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def with_statistics(module, *inputs):
    """Gives each normalisation random gains, and each BatchNorm the statistics of `inputs`, so that all are checked."""
    for part in module.modules():
        if isinstance(part, nn.modules.batchnorm._BatchNorm):
            part.momentum = 1.0
            if part.affine:
                nn.init.uniform_(part.weight, 0.5, 1.5)
                nn.init.uniform_(part.bias, -0.5, 0.5)
        elif isinstance(part, nn.LayerNorm | nn.GroupNorm | nn.InstanceNorm2d):
            for parameter in part.parameters():
                nn.init.uniform_(parameter, 0.5, 1.5)
    with torch.no_grad():
        module.train()(*(values.clone() for values in inputs))
    return module.eval()


def in_pytorch(module, *inputs):
    with torch.no_grad():
        return module.eval()(*(torch.as_tensor(values).clone() for values in inputs)).numpy()


def description_of(path):
    with safe_open(path, "np") as file:
        return tomllib.loads(file.metadata()["corehum"])


def operators_of(plan):
    """The operator of each layer in a plan file, without those that only keep up buffers."""
    data = plan.read_bytes()
    layers = json.loads(data[24:][: int.from_bytes(data[16:20], "little")])["layers"]
    return [operator for layer in layers for operator in layer["operator"] if operator not in ("fill", "slide")]


def hum(seconds, rate, seed=0):
    """100 Hz and some of its harmonics, in noise."""
    time = np.arange(round(seconds * rate)) / rate
    tones = sum(0.2 / order * np.sin(2 * np.pi * 100 * order * time) for order in (1, 2, 7))
    return (tones + 0.02 * np.random.default_rng(seed).standard_normal(len(time))).astype(np.float32)
