"""What running a model gives. The names are those of the command line's JSON."""

from dataclasses import dataclass

from corehum import _native
from corehum._types import Floats


@dataclass(slots=True)
class Indicators:
    """The figures that transformer engineers read from a window.

    Attributes:
        level_db: The RMS in decibels, where 0 is an RMS of 1.
        mains_hz: The mains frequency that the next two refer to.
        twice_mains_share: The share of the energy at twice the mains frequency.
        odd_even_ratio: The energy at odd multiples of the mains frequency over that at even ones.
        peak_hz: The frequency of the spectrum's highest peak.
    """

    level_db: float
    mains_hz: int
    twice_mains_share: float
    odd_even_ratio: float
    peak_hz: float


@dataclass(slots=True)
class MovedBand:
    """Frequencies whose level has left a baseline. A positive change is louder."""

    low_hz: float
    high_hz: float
    change_db: float


@dataclass(slots=True, eq=False)
class Diagnosis:
    """The result for one window.

    Attributes:
        start: When the window starts, in seconds.
        status: `"ok"`, `"unfamiliar"`, `"silent"`, `"stuck"`, `"clipped"` or `"non-finite"`.
        label: The most probable label, or `None` unless the status is `"ok"`.
        probabilities: One for each label, or none if the status is `"non-finite"`.
        logits: One for each label, or none if the status is `"non-finite"`.
        clipping: Whether some samples are at full scale. Mild clipping keeps the label.
        novelty: For a calibrated model, how far the input is from what it knows. Above 1 it is unfamiliar.
        score: For a baseline, how far the input is from healthy. Above 1 it is abnormal.
        moved_bands: For a baseline, the bands that have moved.
        indicators: If they were asked for, and the window is finite and not constant.
    """

    start: float
    status: str
    label: str | None
    probabilities: dict[str, float]
    logits: Floats
    clipping: bool
    novelty: float | None
    score: float | None
    moved_bands: list[MovedBand]
    indicators: Indicators | None


def diagnosis_of(row: "_native._Row", labels: tuple[str, ...]) -> Diagnosis:
    start, status, top, probabilities, logits, clipping, novelty, score, bands, figures = row
    return Diagnosis(
        start,
        status,
        None if top is None else labels[top],
        dict(zip(labels, probabilities, strict=False)),
        logits,
        clipping,
        novelty,
        score,
        [MovedBand(*band) for band in bands],
        None if figures is None else Indicators(*figures),
    )


@dataclass(frozen=True, slots=True)
class Comparison:
    """How one stage of a model's own test compared with the values that it should give."""

    name: str
    error: float
    tolerance: float

    @property
    def agrees(self) -> bool:
        """Whether the error is within the tolerance."""
        return self.error <= self.tolerance
