"""The routes under /v1."""

import io
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, File, HTTPException, Path, Query, Request, Response, UploadFile

from scenecap.captioner import Captioner
from scenecap.outputs.drawing import draw_result
from scenecap.photos.reading import read_photo
from scenecap.results import Result
from scenecap.web.admission import admitting_route
from scenecap.web.limits import Limits
from scenecap.web.question import Question
from scenecap.web.queue import Queue
from scenecap.web.refusals import Refusal
from scenecap.web.uploads import Album, Upload, check_header, see_upload

Asked = Annotated[Question, Query()]
PhotoId = Annotated[str, Path(description="From the `Location` header of the upload's answer.")]

_LONGEST_NAME = 255
_REFUSALS = {
    404: "The photo is not kept, or no longer.",
    408: "The upload stalled.",
    413: "The upload has too many bytes.",
    422: "The photo cannot be read or has too many pixels, or a parameter is wrong.",
    503: "The queue is full.",
}


@dataclass(frozen=True)
class Health:
    """`queued` counts the requests that are waiting for the model or using it."""

    status: str
    version: str
    queued: int


def _answers(*refusals: int, picture: str | None = None) -> dict[int | str, dict[str, Any]]:
    """For the OpenAPI document."""
    answers: dict[int | str, dict[str, Any]] = {200: {"content": {picture: {}}}} if picture else {}
    return answers | {code: {"model": Refusal, "description": _REFUSALS[code]} for code in refusals}


def create_routers(captioner: Captioner, limits: Limits) -> tuple[APIRouter, APIRouter]:
    """The routes that wait for the model, and those that never do."""
    queue, album, installed = Queue(limits.queue), Album(limits.photos), version("scenecap")
    queued = APIRouter(prefix="/v1", route_class=admitting_route(queue, limits))
    direct = APIRouter(prefix="/v1")

    @queued.post(
        "/photos",
        status_code=201,
        response_description="The record. `path` is the uploaded file's name.",
        responses=_answers(408, 413, 422, 503),
    )
    async def upload_photo(
        photo: Annotated[UploadFile, File(description="The photo's file.")],
        question: Asked,
        request: Request,
        response: Response,
    ) -> Result:
        """Caption a photo. The `Location` header is its address for further questions."""
        if len((await request.form()).multi_items()) > 1:
            raise HTTPException(422, "send one field, photo; the parameters go in the URL's query")
        name = (photo.filename or "photo")[:_LONGEST_NAME]

        def content() -> bytes:
            """Read anew each time, so that a large upload waits on disk."""
            photo.file.seek(0)
            return photo.file.read()

        def see_and_ask() -> tuple[Upload, Result]:
            upload = see_upload(captioner, name, content(), limits.megapixels)
            return upload, question.ask(captioner, upload.seen)

        await queue.run_ahead(lambda: check_header(name, content(), limits.megapixels))
        upload, result = await queue.run(request, see_and_ask)
        response.headers["Location"] = f"/v1/photos/{album.add(upload)}"
        return result

    @queued.get(
        "/photos/{id}", response_description="The record.", responses=_answers(404, 422, 503)
    )
    async def ask_again(id: PhotoId, question: Asked, request: Request) -> Result:
        """Caption an uploaded photo, without running the detector again."""
        seen = album.find(id).seen
        return await queue.run(request, lambda: question.ask(captioner, seen))

    @queued.get(
        "/photos/{id}/drawing",
        response_class=Response,
        response_description="A PNG.",
        responses=_answers(404, 422, 503, picture="image/png"),
    )
    async def draw(id: PhotoId, question: Asked, request: Request) -> Response:
        """The answer as a picture, like that of `scenecap caption --draw`."""
        upload = album.find(id)

        def ask_and_draw() -> bytes:
            drawing = draw_result(read_photo(upload.preview), question.ask(captioner, upload.seen))
            file = io.BytesIO()
            drawing.save(file, "PNG", compress_level=3)
            return file.getvalue()

        return Response(await queue.run(request, ask_and_draw), media_type="image/png")

    @direct.get(
        "/photos/{id}/preview",
        response_class=Response,
        response_description="A JPEG.",
        responses=_answers(404, picture="image/jpeg"),
    )
    async def preview(id: PhotoId) -> Response:
        """The photo, upright and possibly reduced, in a format that browsers show."""
        return Response(album.find(id).preview, media_type="image/jpeg")

    @direct.get("/health", response_description="The server is running, with its model loaded.")
    async def health() -> Health:
        """Answers at once, however full the queue is."""
        return Health("ok", installed, queue.taken)

    return queued, direct
