"""The pretrained model's own sentences, kept where the other evidence agrees. Model-labelled.

Learning them beside people's captions keeps what it knew: COCO's style alone turns a lemur into
"an animal". Sentences about crops teach it to look at a part, which no whole-photo caption does.
"""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image

from scenecap.graph.boxes import Box, box_area, scale_box
from scenecap.language.inflection import article
from scenecap.language.people import without_presuming
from scenecap.language.things import find_things
from scenecap.language.wordnet import is_kind_of, nouns_match
from scenecap.models.evidence import Evidence
from scenecap.models.writer.pretrained import asking
from scenecap.models.writer.search import Draft, Start, search
from scenecap.models.writer.tree import STOCK, Tree

WHOLE = asking("Write a short caption for this photo.")
_WORDS = (4, 16)
_BONUS = 0.55
_SURE = 0.7
_KNOWN = -6.5
"""The least log-probability of a label as the subject. Below it the label would teach guessing."""
_CROP_AREA, _MARGIN = (0.025, 0.35), 0.35
# At this size it misreads writing and confuses left with right.
_UNWANTED = re.compile(
    r"""(?i)["':]|\b(image|photo\w*|picture of|caption|name[ds]?|words?|says|brand|left|right|"""
    r"""used|beautiful|is an?|only|likely|appears|be seen|background|foreground)\b"""
)


def _best(drafts: Sequence[Draft], evidence: Evidence, naming: str | None) -> str | None:
    for draft in drafts[:8]:
        text = without_presuming(draft.text)
        if not text or _UNWANTED.search(text) or not _WORDS[0] <= len(text.split()) <= _WORDS[1]:
            continue
        names = [thing.name for thing in find_things(text)]
        if not names or len(set(names)) < len(names):
            continue
        if naming and not any(
            nouns_match(name, naming) or name.split()[-1] == naming.split()[-1] for name in names
        ):
            continue
        findings = evidence.check(text)
        if all(found.presence >= _SURE or found.thing.name == naming for found in findings):
            return text
    return None


def _led_to(noun: str) -> Start:
    return Start(WHOLE, STOCK, f"{article(noun).capitalize()} {noun}")


def describe_whole(tree: Tree, evidence: Evidence, label: str | None) -> str | None:
    """A caption that names the photo's label, as exactly as the model knows it, if it has one."""
    starts = [Start(WHOLE, STOCK, "A", beam=2)]
    if label:
        starts.append(_led_to(label))
    free, *led = search(tree, starts, 18, bonus=_BONUS)
    known = [draft for drafts in led for draft in drafts if draft.opening_log_prob > _KNOWN]
    name = label and label.lower()
    exact = [draft for draft in free if name and name in draft.text.lower()]
    if text := _best([*exact, *known], evidence, name) or _best(free, evidence, name):
        return text
    # It guessed the wrong kind of bird, where "a bird" would have been true.
    objects = evidence.sight.graph.objects
    broad = evidence.sight.heads.names.objects[objects.labels[objects.salience.argmax()]]
    if name and broad != name and is_kind_of(name, broad):
        return _best(search(tree, [_led_to(broad)], 16, bonus=_BONUS)[0], evidence, broad)
    return None


def crop_around(photo: Image.Image, box: Box) -> Image.Image | None:
    """The box with some of its surroundings; None if it is too small to read or no mere part."""
    if not _CROP_AREA[0] <= box_area(box) <= _CROP_AREA[1]:
        return None
    corners = np.reshape(scale_box(box, *photo.size), (2, 2))
    centre, size = corners.mean(0), corners[1] - corners[0]
    reach = size / 2 + _MARGIN * np.sqrt(size.prod())
    reach = np.maximum(reach, 0.7 * reach.max())
    x1, y1, x2, y2 = np.clip([centre - reach, centre + reach], 0, photo.size).round().ravel()
    return photo.crop((x1, y1, x2, y2))


def describe_crop(crop: Tree, evidence: Evidence, noun: str) -> str | None:
    """A sentence whose subject is the noun. `evidence` is the whole photo's."""
    prompt = asking(f"Write a short caption about the {noun}: its look and where it is.")
    (drafts,) = search(crop, [Start(prompt, STOCK, "A", beam=3)], 18, bonus=_BONUS)
    subjects = ((draft, find_things(draft.text)[:1]) for draft in drafts)
    about_it = [d for d, first in subjects if first and nouns_match(first[0].name, noun)]
    return _best(about_it, evidence, noun)
