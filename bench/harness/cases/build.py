"""Makes a case's files: its inputs, its expected values, and its model in every engine's format."""

from __future__ import annotations

import copy
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from harness import convert
from harness.cases import Case, Sources, networks, signals


def _network(case: Case, sources: Sources, inputs: list[Tensor]) -> nn.Module:
    torch.manual_seed(0)
    weights = sources.weights[case.trained] if case.trained else None
    network: nn.Module = getattr(networks, case.network)(inputs, weights, **case.sizes)
    return network.eval()


@torch.no_grad()
def for_peers(case: Case, sources: Sources, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    samples = signals.windows(case, sources.recordings)
    each_window = [signals.features(case, window) for window in samples]
    expected = {name: np.stack([stages[name] for stages in each_window]) for name in each_window[0]}
    inputs = {name: np.ascontiguousarray(expected[name], np.float32) for name in expected if name != "middle rows"}
    np.savez(folder / "samples.npz", samples)
    np.savez(folder / "inputs.npz", allow_pickle=False, **{name: values[:, None] for name, values in inputs.items()})
    np.save(folder / "viridis.npy", signals.VIRIDIS)
    (folder / "framing.json").write_text(json.dumps(asdict(case.framing)))
    (folder / "scalogram.json").write_text(json.dumps(asdict(case.scalogram)))

    tensors = [torch.from_numpy(values) for values in inputs.values()]
    network = _network(case, sources, tensors)
    if case.architecture:
        save_file(network.state_dict(), folder / "weights.safetensors")
    logits = copy.deepcopy(network).double()(*(tensor.double() for tensor in tensors))
    np.savez(folder / "expected.npz", allow_pickle=False, logits=logits.numpy(), **expected)
    if "network" in case.stages:
        convert.for_peers(network, tensors, folder)


@torch.no_grad()
def export(case: Case, sources: Sources, path: Path) -> None:
    """Writes the network as a user would, with `corehum.export`."""
    import corehum

    with np.load(sources.prepare(case) / "inputs.npz") as arrays:
        inputs = [torch.from_numpy(values[:, 0]) for values in arrays.values()]
    corehum.export(_network(case, sources, inputs), path, tuple(tensor[:1] for tensor in inputs))
