"""What `corehum-train` prints when it is done."""

from collections.abc import Sequence

from corehum.train.dataset import Recording, Split
from corehum.train.validate import Validation

_POOR_ACCURACY = 0.7


def describe(
    labels: Sequence[str],
    recordings: Sequence[Recording],
    split: Split,
    validation: Validation,
    logit_scale: float,
) -> str:
    """Returns the validation figures, and what they do and do not show."""
    confusion = validation.confusion()
    width = max(map(len, [*labels, "label"]))
    lines = [f"{'label':{width}}  recordings  windows  held out  precision  recall"]
    for index, label in enumerate(labels):
        own = [len(recording) for recording in recordings if recording.label == label]
        right, held, claimed = int(confusion[index, index]), int(confusion[index].sum()), int(confusion[:, index].sum())
        precision = f"{right / claimed:.1%}" if claimed else "-"
        lines.append(f"{label:{width}}  {len(own):10}  {sum(own):7}  {held:8}  {precision:>9}  {right / held:6.1%}")
    right, held = int(confusion.trace()), int(confusion.sum())
    lines += [
        "",
        f"Validation: {right / held:.1%} of {held} held-out windows, and "
        f"{validation.recordings_right(logit_scale)} of {len(split.validation)} recordings.",
        f"The logits are scaled by {logit_scale:.2f} to match. The saved model then learnt from the held-out part too.",
    ]
    if right < _POOR_ACCURACY * held:
        lines.append("That is poor: do not rely on this model. Check the labels, and record each of them more often.")
    if split.split_in_time:
        lines.append(
            f"Split in time, with a gap, for want of a second recording: {', '.join(split.split_in_time)}. "
            "Those figures are optimistic; record again at another load."
        )
    return "\n".join(lines)
