"""One paragraph: the subject, its parts and setting, the light, and any prominent text."""

from collections.abc import Sequence
from itertools import chain, islice

from scenecap.models.description import SceneCaption
from scenecap.models.edges import is_worn
from scenecap.models.writer.adding import first_mention
from scenecap.models.writer.asides import (
    Asides,
    asides,
    first_sound,
    lighting,
    of_subject,
    on_side,
    quoted,
)
from scenecap.models.writer.composing import Composer
from scenecap.models.writer.gate import Sentence, things_of
from scenecap.models.writer.going_on import going_on
from scenecap.models.writer.joining import in_a_row, in_sentences
from scenecap.models.writer.mentions import listed, mention
from scenecap.models.writer.parts import Part, checked, has_verb, options, written_parts

_SENTENCES, _CLOSER_LOOKS, _LISTED = 6, 4, 5


def _said_of(composer: Composer, part: Part, setting: Sequence[Sentence]) -> Sentence | None:
    drafts = options(composer, part)
    if part.bearer and is_worn(part.seed.label):
        # As a caption, a hat would add too little to "A woman wearing sunglasses".
        borne = checked(composer, part, part.drafts)
        new = (s for s in borne if len(s.things) == 2 and first_mention(composer, s, part.seed))
        drafts = chain(drafts, new)
    sound = (going_on(composer, setting, draft) for draft in drafts if has_verb(draft))
    return next(filter(None, sound), None)


def _further(
    composer: Composer, aside: Asides, setting: Sequence[Sentence], room: int, labels: Sequence[str]
) -> list[SceneCaption]:
    """At most `room` sentences about the parts. The last lists those that got no clause."""
    clauses = [*map(composer.say, of_subject(composer, aside.subject, setting))]
    behind = {thing.name for thing in things_of(setting)}
    parts = written_parts(composer, 2 * room, labels, _CLOSER_LOOKS, behind)
    # Lazily, so that each is chosen once the one before it has been said.
    said = chain(
        filter(None, (_said_of(composer, part, setting) for part in parts)),
        (one for side in aside.sides.items() for one in on_side(composer, *side, setting)),
    )
    clauses += map(composer.say, islice(said, 2 * room - len(clauses)))
    left = islice(filter(None, (mention(composer, part) for part in parts)), _LISTED)
    last = [listed(mentions)] if (mentions := list(map(composer.say, left))) else []
    return [*in_sentences(clauses, room - len(last)), *last]


def paragraph(
    composer: Composer, opening: Sequence[SceneCaption], labels: Sequence[str]
) -> SceneCaption:
    """Go on from the captions that have been said."""
    aside = asides(composer)
    # Chosen before the parts, which would spend a sentence on each of its things.
    setting = first_sound(composer, aside.background)
    said = " ".join(caption.text for caption in opening)
    last = [*setting, *lighting(aside.light), *quoted(aside.writing, said)]
    closing = [composer.say(sentence) for sentence in last[: _SENTENCES - len(opening)]]
    room = _SENTENCES - len(opening) - len(closing)
    further = _further(composer, aside, setting, room, labels) if room else []
    first, *others = *opening, *further, *closing
    return in_a_row(first, *(piece for sentence in others for piece in (" ", sentence)))
