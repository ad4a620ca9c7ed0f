"""The `corehum-train` command."""

import argparse
import ctypes
import platform
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import corehum

_LEAST_STEPS = 10
_LARGEST_NUMBER = 2**32 - 1


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status."""
    options = _parser().parse_args(arguments)
    try:
        # Imported here so that --help is quick, and works without PyTorch.
        import torch

        from corehum.train.pipeline import train
    except ModuleNotFoundError as missing:
        print(f"error: training needs {missing.name}: install corehum with its `train` extra", file=sys.stderr)
        return 1
    # These networks are too small to gain from more threads, and the result would depend on how many there are.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    _keep_freed_memory()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"note: {message}", file=sys.stderr)
            print(train(**vars(options)))
    except (corehum.Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _keep_freed_memory() -> None:
    """glibc hands each step's activations back to the kernel, and faulting them in again nearly doubles the step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 1 << 30)
        mallopt(mmap_threshold, 1 << 25)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="corehum-train", description="Train a model from a folder of recordings.")
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="recordings, as FOLDER/label/recording")
    add(
        "--arch",
        dest="architecture",
        required=True,
        choices=["lightdd", "cwt-cnn"],
        help="lightdd for sound, cwt-cnn for vibration",
    )
    add("-o", "--output", type=Path, required=True, metavar="MODEL.safetensors", help="the model to write")
    add(
        "--healthy",
        type=_names,
        action="extend",
        metavar="A,B",
        help="labels that need no alarm (default: those called normal or healthy)",
    )
    add(
        "--critical",
        type=_names,
        action="extend",
        default=[],
        metavar="A,B",
        help="labels that raise an alarm on one confident window",
    )
    add(
        "--background",
        type=Path,
        metavar="FOLDER",
        help="recordings of the site without the machine, to mix in beside synthetic weather",
    )
    add(
        "--channel",
        metavar="C",
        help="a number from 1 or a column's name, several as x,y,z, or all (default: the first signal)",
    )
    add("--rate", type=float, metavar="HZ", help="the sample rate of files that state none")
    add("--ignore-times", action="store_true", help="take a table's rows as evenly spaced, whatever its times say")
    add("--seed", type=_at_least(0), default=0, metavar="N", help="the same seed gives the same model (default: 0)")
    add("--steps", type=_at_least(_LEAST_STEPS), metavar="N", help="steps in each fit (default: the recipe's)")
    add("--version", action="version", version=f"%(prog)s {corehum.__version__}")
    return parser


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not least <= int(text) <= _LARGEST_NUMBER:
            raise argparse.ArgumentTypeError(f"must be from {least} to {_LARGEST_NUMBER}")
        return int(text)

    return integer
