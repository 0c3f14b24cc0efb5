"""Why a person should look at a result before it is used."""

from collections import Counter
from dataclasses import replace

from scenecap.results import Result
from scenecap.vlm.protocol import CUT_OFF, NO_SENTENCE, REFUSED

LOW_SCORE = 0.7
"""A first caption that scores less than this is one to review."""
DOUBTFUL = "low score"
NOT_A_PHOTO = "not a photo"
NO_SUBJECT = "subject not found"
LEFT_OUT = "captions left out"
ADVICE = {
    NO_SENTENCE: "The writer's reply held no usable sentence. Try a larger model as --writer.",
    REFUSED: "The writer refused to describe this. Try another model as --writer.",
    CUT_OFF: "The writer's reply ran past its limit. Try a model that thinks less as --writer.",
    LEFT_OUT: "All its captions were left out. See --min-score and --keep-unsupported.",
}
"""What a reader is told if a caption is missing for one of these reasons, and not for caution."""


def reviewed(result: Result, *reasons: str) -> Result:
    """Bring the reasons that lie in the captions up to date, keep the others, and add these.

    `DOUBTFUL` has to be offered, as only some models' scores are probabilities.
    """
    captions, offered = result.captions, [*result.review, *reasons]
    applies = dict.fromkeys(offered, True) | {
        "no caption": not captions,
        DOUBTFUL: DOUBTFUL in offered and any(own.score < LOW_SCORE for own in captions[:1]),
        "unsupported words": any(caption.unsupported for caption in captions),
    }
    if captions and not result.unanswered:
        applies |= dict.fromkeys(ADVICE, False)
    return replace(result, review=tuple(sorted(filter(applies.get, applies))))


def review_summary(reviews: Counter[tuple[str, ...]]) -> str:
    """A line for the end of a run, from how many of its photos have each `review`."""
    reasons = (reason for review in reviews.elements() for reason in review)
    counts = ", ".join(f"{reason}: {count}" for reason, count in Counter(reasons).most_common())
    line = f"Photos to review: {reviews.total() - reviews[()]} of {reviews.total()}"
    return f"{line} ({counts})" if counts else line
