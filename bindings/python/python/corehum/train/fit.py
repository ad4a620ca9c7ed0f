"""The training loop."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn
from tqdm import tqdm

from corehum import Error
from corehum.train.dataset import Recording
from corehum.train.examples import Batch, Examples
from corehum.train.recipe import Learner

_WEIGHT_DECAY = 0.05
_WARM_UP_SHARE = 0.15
_GRADIENT_NORM = 2.0
_FORGOTTEN = 1e-3
# Seconds between progress lines when standard error is a log file.
_LOG_INTERVAL = 15


def fit(network: Learner, examples: Examples, recordings: Sequence[Recording], steps: int, title: str) -> None:
    """Trains `network` in place, for one cycle of the learning rate."""
    recipe = examples.recipe
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            # A brief fit must still forget the statistics that it started with.
            layer.momentum = max(recipe.norm_momentum, 1 - _FORGOTTEN ** (1 / steps))
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, steps, pct_start=_WARM_UP_SHARE)
    batches = _ahead(examples.batches(recordings, steps))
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


def _ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Prepares each batch on a second thread while the one before it is learnt."""
    with ThreadPoolExecutor(1) as worker:
        upcoming = worker.submit(lambda: next(batches, None))
        while batch := upcoming.result():
            upcoming = worker.submit(lambda: next(batches, None))
            yield batch
