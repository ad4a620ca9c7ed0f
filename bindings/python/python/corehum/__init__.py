"""Diagnose machines from sound and vibration: run corehum plans, and export PyTorch models to them.

>>> model = corehum.Model("model.plan")
>>> for window in model.run("recording.wav"):
...     print(window.start, window.label or window.status)
"""

from corehum import _native
from corehum._description import architecture
from corehum._export import ExportError, export
from corehum._front_end import FrontEnd
from corehum._int8 import learn_ranges
from corehum._learning import baseline, calibrate
from corehum._model import Model
from corehum._native import Error
from corehum._recording import RecordingWarning, find_recordings, labelled_recordings, read_recording
from corehum._results import Background, Comparison, Diagnosis, Finding, Indicators, MovedBand

__version__ = _native.VERSION
__all__ = [
    "Background",
    "Comparison",
    "Diagnosis",
    "Error",
    "ExportError",
    "Finding",
    "FrontEnd",
    "Indicators",
    "Model",
    "MovedBand",
    "RecordingWarning",
    "architecture",
    "baseline",
    "calibrate",
    "export",
    "find_recordings",
    "labelled_recordings",
    "learn_ranges",
    "read_recording",
]
