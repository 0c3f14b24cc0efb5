"""What the OpenAPI document says beyond the types: each field's meaning, and each refusal's."""

from typing import Any

from fastapi import FastAPI

from scenecap.web.limits import Limits
from scenecap.web.refusals import Refusal

UPLOAD_HEADERS = {
    "Location": "The photo's path, `/v1/photos/{id}`, for further questions.",
    "Scenecap-Notices": "A JSON list of remarks on the file, such as that it has several frames.",
}

_BOX = "`x1, y1, x2, y2` in pixels of the upright, full-size photo, from its top left corner."
_SPAN = "Its start and end in the caption's `text`, in Unicode characters. The end is left out."
_FIELDS = {
    "Result": {
        "format_version": "The version of this record's format. New fields do not raise it.",
        "path": "The uploaded file's name.",
        "width": "The width of the upright, full-size photo, in pixels.",
        "height": "The height of the upright, full-size photo, in pixels.",
        "captions": "The main one first. Empty if none is sure enough, or as `review` explains.",
        "graph": "Everything that was detected, however unsure.",
        "not_found": "The `about` nouns that are not in the photo.",
        "unanswered": "The `about` nouns and the regions (`region 2`) that no caption speaks of.",
        "review": (
            "Why a person should look: `no caption`, `low score`, `unsupported words` or "
            "`not a photo`; with a `--writer` also `no usable reply`, `writer refused` or "
            "`reply cut off`. Empty if there is no reason."
        ),
        "text": "The writing in the photo. Only the command line and Python read it.",
    },
    "TextLine": {
        "text": "One line of writing.",
        "box": _BOX,
        "score": "How surely it was read, from 0 to 1.",
    },
    "Caption": {
        "text": "The caption, with any `prefix`.",
        "score": "With the default model, the probability that the whole caption is true.",
        "nodes": "The ids of the sub-graph that it is about.",
        "groundings": "Its nouns that have a box. One for the scene or the medium may have none.",
        "unsupported": "Its words that the photo does not bear out.",
    },
    "Unsupported": {
        "word": "One or more words, as they stand in the caption.",
        "span": _SPAN,
        "kind": "`thing`, `colour`, `attribute`, `count`, `action`, `relation` or `place`.",
    },
    "Grounding": {
        "word": "The noun, as it stands in the caption.",
        "span": _SPAN,
        "node": "The id of the node that it names; for a plural, the main one.",
        "box": f"{_BOX} A plural's encloses its members.",
        "score": "The probability that such a thing is in that box.",
        "members": "The ids of all the nodes that it names: several for a plural.",
    },
    "Graph": {
        "nodes": "The things. Most have low scores.",
        "edges": "The relations between them.",
    },
    "Node": {
        "id": "Its number, which holds within this answer only.",
        "label": "What it is.",
        "box": _BOX,
        "score": "The probability that label and box are right.",
        "attributes": "Words for it, such as its colour.",
    },
    "Edge": {
        "subject": "A node's id: the cup of “cup on table”.",
        "predicate": "The relation: “on”.",
        "object": "A node's id: the table.",
        "score": "The probability of the predicate.",
    },
    "Health": {
        "status": "Always `ok`.",
        "version": "The version of scenecap.",
        "queued": "The requests that are waiting for the model or using it.",
    },
    "Refusal": {"error": "What was wrong, naming the file, the parameter or the limit."},
}


def refusals(limits: Limits, *statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses` for these statuses, and for the 403 that any route can give."""
    causes = {
        400: "The multipart body is broken.",
        403: "The request comes from another site's page, or its `Host` is not this server.",
        404: (
            f"The photo is not kept, or no longer. At most the {limits.photos} used last are, "
            f"in {limits.kept_bytes / 1e6:g} MB."
        ),
        408: f"The upload took more than {limits.upload_seconds:g} seconds.",
        413: f"The upload is over {limits.upload_bytes / 1e6:g} MB.",
        422: (
            "A parameter is wrong, unknown or beyond this model; or the photo cannot be read, or "
            f"is over {limits.megapixels:g} megapixels."
        ),
        502: "The server given as `--writer` is out of reach, or refuses every request.",
        503: f"The queue holds {limits.queue} requests. `Retry-After` says when to try again.",
    }
    return {
        code: {"model": Refusal, "description": causes[code]} for code in sorted({403, *statuses})
    }


def describe_fields(app: FastAPI) -> None:
    """Add the fields' meanings, which dataclasses do not carry. Call it after adding the routes."""
    for name, schema in app.openapi()["components"]["schemas"].items():
        for field, meaning in _FIELDS.get(name, {}).items():
            schema["properties"][field]["description"] = meaning
