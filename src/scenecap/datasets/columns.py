"""Which of a table's columns, or of a record's fields, hold the photo, captions and split."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

# In each list, a name on an earlier line is preferred to one on a later line.
_PHOTO = (
    "filename filepath imagepath imagefile imagefilename imagename imgpath photopath",
    "path file image img photo picture",
    "imageid photoid imgid",
    "id name",
)
_CAPTION = (
    "caption captions",
    "text description sentence sentences comment alttext",
    "title raw",
    "alt captiontext imagecaption photocaption imagedescription",
)
_ID_RANK = 2


@dataclass(frozen=True)
class Columns:
    """Positions in the header."""

    photo: int
    captions: tuple[int, ...]
    id: int | None
    split: int | None
    by_id: bool
    """The photo's column holds ids, not file names."""


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _best(names: Sequence[str], ranks: Sequence[str]) -> tuple[int, list[int]]:
    for rank, known in enumerate(map(str.split, ranks)):
        if found := [position for position, name in enumerate(names) if name in known]:
            return rank, found
    return len(ranks), []


def photo_field(header: Sequence[str]) -> int | None:
    """The position of the photo's column, in a header that need not have captions."""
    return next(iter(_best([_plain(name) for name in header], _PHOTO)[1]), None)


def names_captions(name: str) -> bool:
    return bool(_best([_plain(name).rstrip("0123456789")], _CAPTION)[1])


@lru_cache(maxsize=64)
def find_columns(header: tuple[str, ...]) -> Columns | None:
    """None unless both a photo and a caption are named. Raises ValueError if two columns tie."""
    names = [_plain(name) for name in header]
    unnumbered = [name.rstrip("0123456789") for name in names]
    (rank, photos), (_, captions) = _best(names, _PHOTO), _best(unnumbered, _CAPTION)
    if not photos or not captions:
        return None
    for found, what, name in ((photos, "photo", "file_name"), (captions, "caption", "caption")):
        # caption_1 and caption_2 are both captions; text and description are a choice.
        if len(found if what == "photo" else {unnumbered[p] for p in found}) > 1:
            rivals = " or ".join(repr(header[position]) for position in found)
            raise ValueError(f"the {what} could be in {rivals}; name only the right one {name!r}")
    ids = _best(names, _PHOTO[_ID_RANK : _ID_RANK + 1])[1]
    split = names.index("split") if "split" in names else None
    return Columns(photos[0], tuple(captions), next(iter(ids), None), split, rank >= _ID_RANK)
