"""What running a model gives. The names are those of the command line's JSON."""

from dataclasses import dataclass, field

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


@dataclass(slots=True)
class Finding:
    """One thing that has left a baseline.

    Attributes:
        symptom: `"even-harmonics"`, `"odd-harmonics"`, `"discharge"`, `"hum-gone"` or `"spectrum"`.
        harmonic: The multiple of the mains frequency at which the tone lies or the discharge pulses, or 0.
        low_hz: Where its frequencies start. A harmonic reaches halfway to its neighbours.
        high_hz: Where they end.
        change_db: How far it is from healthy. Positive is louder.
        channel: In a window of several channels, the one that it is on, counted from 1.
    """

    symptom: str
    harmonic: int
    low_hz: float
    high_hz: float
    change_db: float
    channel: int | None = None


@dataclass(slots=True)
class Background:
    """The sound between the harmonics of a hum. Its score is above 1 if it is unlike all that was learnt."""

    score: float
    moved_bands: list[MovedBand]


@dataclass(slots=True, eq=False)
class Diagnosis:
    """The result for one window.

    Attributes:
        start: When the window starts, in seconds.
        status: `"ok"`, `"unfamiliar"`, `"masked"`, `"uncalibrated"`, or a sensor's fault: `"silent"`, `"stuck"`,
            `"clipped"`, `"garbled"` or `"non-finite"`.
        label: The most probable label, or `None` unless the status is `"ok"`. Of a multi-label model it is the most
            probable of `labels`, a fault before a healthy one.
        probabilities: One for each label, or none if the status is `"non-finite"` or `"uncalibrated"`.
        logits: One for each of the probabilities.
        clipping: Whether some samples are at full scale. Mild clipping keeps the label.
        novelty: For a calibrated model, how far the input is from what it knows. Above 1 it is unfamiliar.
        score: For a baseline or a calibrated autoencoder, how far the input is from healthy. Above 1 it is abnormal.
        moved_bands: For a baseline, the bands that have moved.
        indicators: If they were asked for, and the window is finite and not constant.
        findings: For a baseline, what each of the moved bands is.
        background: For a hum baseline and a working sensor.
        labels: Every label that holds. A multi-label model may give several, or none.
        reconstruction_error: For an autoencoder. The score is this over the calibrated threshold.
        faulty_channel: In a window of several channels, the one whose fault is the status, counted from 1.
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
    findings: list[Finding] = field(default_factory=list)
    background: Background | None = None
    labels: list[str] = field(default_factory=list)
    reconstruction_error: float | None = None
    faulty_channel: int | None = None


def diagnosis_of(row: "_native._Row", labels: tuple[str, ...]) -> Diagnosis:
    start, status, (top, classes), probabilities, logits, sensor, distances, findings, background, figures = row
    (clipping, faulty_channel), (novelty, score, reconstruction_error) = sensor, distances
    return Diagnosis(
        start,
        status,
        None if top is None else labels[top],
        dict(zip(labels, probabilities, strict=False)),
        logits,
        clipping,
        novelty,
        score,
        [MovedBand(*finding[2:5]) for finding in findings],
        None if figures is None else Indicators(*figures),
        [Finding(*finding) for finding in findings],
        None if background is None else Background(background[0], [MovedBand(*band) for band in background[1]]),
        [labels[index] for index in classes],
        reconstruction_error,
        faulty_channel,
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
