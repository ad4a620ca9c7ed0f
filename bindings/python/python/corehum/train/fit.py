"""The training loop."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from corehum import Error
from corehum.train.augment import Sampler, noise_like
from corehum.train.dataset import Recording
from corehum.train.recipe import NOISE_EXAMPLES, Recipe

_WEIGHT_DECAY = 0.05
_WARM_UP_SHARE = 0.15
_GRADIENT_NORM = 2.0
_FORGOTTEN = 1e-3
# Seconds between progress lines when standard error is a log file.
_LOG_INTERVAL = 15

Batch = tuple[list[Tensor], Tensor]


def fit(
    network: nn.Module,
    recipe: Recipe,
    recordings: Sequence[Recording],
    labels: Sequence[str],
    steps: int,
    random: np.random.Generator,
    title: str,
) -> None:
    """Trains `network` in place, for one cycle of the learning rate."""
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            # A brief fit must still forget the statistics that it started with.
            layer.momentum = max(recipe.norm_momentum, 1 - _FORGOTTEN ** (1 / steps))
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, steps, pct_start=_WARM_UP_SHARE)
    batches = _batches(recipe, recordings, labels, steps, random)
    with tqdm(
        batches, title, steps, unit="step", mininterval=0.2 if sys.stderr.isatty() else _LOG_INTERVAL
    ) as progress:
        for inputs, targets in progress:
            loss = recipe.loss(network, inputs, targets)
            if not loss.isfinite():
                raise Error("the loss is not finite: check the recordings for absurdly large values")
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), _GRADIENT_NORM)
            optimiser.step()
            schedule.step()
            progress.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)
    network.eval()


def _batches(
    recipe: Recipe, recordings: Sequence[Recording], labels: Sequence[str], steps: int, random: np.random.Generator
) -> Iterator[Batch]:
    """Prepares each batch on a second thread while the one before it is learnt."""
    sampler = Sampler(recordings, labels, recipe.augmentation, random)

    def prepare(step: int) -> Batch:
        length = recipe.signal_length((step + 1) / steps)
        signals, indices = sampler.draw(recipe.batch, length)
        noises = [noise_like(signal, random) for signal in signals[:NOISE_EXAMPLES]]
        targets = torch.cat([torch.eye(len(labels))[indices], torch.full((len(noises), len(labels)), 1 / len(labels))])
        return recipe.training_features(np.vstack([signals, *noises]), random), targets

    with ThreadPoolExecutor(1) as worker:
        upcoming = worker.submit(prepare, 0)
        for step in range(1, steps):
            batch = upcoming.result()
            upcoming = worker.submit(prepare, step)
            yield batch
        yield upcoming.result()
