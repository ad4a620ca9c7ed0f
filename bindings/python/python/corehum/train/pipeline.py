"""From a folder of recordings to a model file."""

import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

import corehum
from corehum import Error
from corehum._files import write_model
from corehum._types import Channel
from corehum.train import dataset, report
from corehum.train.background import Background, weather
from corehum.train.cwt_cnn import CwtCnnRecipe
from corehum.train.examples import Examples
from corehum.train.familiar import Familiar
from corehum.train.fit import fit
from corehum.train.lightdd import LightDDRecipe
from corehum.train.recipe import Recipe
from corehum.train.validate import Validation

RECIPES: dict[str, Callable[[int], Recipe]] = {"lightdd": LightDDRecipe, "cwt-cnn": CwtCnnRecipe}
_HEALTHY_NAMES = {"normal", "healthy"}


def train(
    architecture: str,
    folder: Path,
    output: Path,
    *,
    healthy: Sequence[str] | None = None,
    critical: Sequence[str] = (),
    background: Path | None = None,
    channel: Channel = None,
    rate: float | None = None,
    ignore_times: bool = False,
    seed: int = 0,
    steps: int | None = None,
) -> str:
    """Trains on `folder/label/recording`, writes a calibrated model to `output` and returns the report.

    The arguments are those of `corehum-train`. All of them are checked before the slow work starts.
    """
    _check_output(output)
    files = dataset.find(folder)
    labels = sorted({label for label, _ in files})
    if healthy is None:
        healthy = [label for label in labels if label.casefold() in _HEALTHY_NAMES]
    _check_roles(labels, healthy, critical)
    options = dataset.Options(channel=channel, rate=rate, ignore_times=ignore_times)
    options, channels = dataset.choose_channels(files[0][1], options, _note)
    recipe = RECIPES[architecture](channels)
    recordings = dataset.read(files, recipe.front_end, options, _note)
    dataset.require_enough(recordings, labels, recipe.least_windows, recipe.front_end.window / recipe.front_end.rate)
    own_background = dataset.read_background(background, recipe.front_end, options, _note) if background else []

    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    steps = steps or recipe.steps
    split = dataset.hold_out(recordings, labels, random)
    recipe.choose_features(split.training)
    examples = Examples(
        recipe, labels, Background(weather(recipe.front_end.rate, steps, random), own_background), random
    )
    network = recipe.network(len(labels))
    fit(network, examples, split.training, steps, "1/2 training part")
    validation = Validation.of(network, recipe, split.validation, labels)
    logit_scale = validation.logit_scale()
    # With few recordings, a held-out one may be the only example of its load, so the model must learn it as well.
    fit(network, examples, recordings, steps, "2/2 all recordings")
    familiar = Familiar.to(network, examples, recordings)

    with tempfile.TemporaryDirectory() as scratch:
        uncalibrated = Path(scratch, output.name)
        corehum.export(
            recipe.deploy(network, logit_scale, familiar.doubt),
            uncalibrated,
            tuple(recipe.features(next(recordings[0].windows())[None])),
            labels=labels,
            healthy=healthy,
            critical=critical,
            front_end=recipe.front_end.table,
        )
        signals, rate = [signal for _, signal in familiar.signals], recipe.front_end.rate
        calibrated = Path(scratch, "calibrated.safetensors")
        corehum.calibrate(uncalibrated, familiar.signals, calibrated, channel=options["channel"], rate=rate)
        try:
            corehum.learn_ranges(calibrated, signals, output, rate=rate)
        except Error as cause:
            # The model is as good without them, and took minutes to train.
            _note(f"the model carries no ranges for int8 weights: {cause}")
            write_model(output, calibrated.read_bytes())

    roles = (
        f"Healthy: {', '.join(healthy)}."
        if healthy
        else "No label is marked healthy, which `corehum watch` needs: pass --healthy here or to `corehum compile`."
    )
    return f"{report.describe(labels, recordings, split, validation, logit_scale)}\n{roles}\nWrote {output}"


def _note(text: str) -> None:
    tqdm.write(f"note: {text}", file=sys.stderr)


def _check_output(output: Path) -> None:
    if output.suffix != ".safetensors" or output.is_dir():
        raise Error(f"{output}: the output is a file whose name ends in .safetensors; `corehum compile` makes the plan")
    try:
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as cause:
        raise Error(f"cannot write {output}: {cause.strerror}") from None


def _check_roles(labels: Sequence[str], healthy: Sequence[str], critical: Sequence[str]) -> None:
    for name in (*healthy, *critical):
        if name not in labels:
            raise Error(f"no folder of recordings is called {name!r}; the labels are {', '.join(labels)}")
    if both := sorted({*healthy} & {*critical}):
        raise Error(f"{', '.join(both)} cannot be both healthy and critical")
