"""The routes under /v1."""

import io
import json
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
from scenecap.web.reference import UPLOAD_HEADERS, refusals
from scenecap.web.uploads import Upload, UploadCache, check_header, see_upload

Asked = Annotated[Question, Query()]
PhotoId = Annotated[str, Path(description="The last part of the upload's `Location` header.")]

_LONGEST_NAME = 255


@dataclass(frozen=True)
class Health:
    status: str
    version: str
    queued: int


def create_routers(captioner: Captioner, limits: Limits) -> tuple[APIRouter, APIRouter]:
    """The routes that wait for the model, and those that never do."""
    queue, uploads, installed = Queue(limits.queue), UploadCache(limits), version("scenecap")
    queued = APIRouter(prefix="/v1", route_class=admitting_route(queue, limits))
    direct = APIRouter(prefix="/v1")
    headers = {
        name: {"description": meaning, "schema": {"type": "string"}}
        for name, meaning in UPLOAD_HEADERS.items()
    }

    def picture(kind: str) -> dict[int | str, dict[str, Any]]:
        return {200: {"content": {kind: {}}}}

    @queued.post(
        "/photos",
        status_code=201,
        response_description="The record.",
        responses={201: {"headers": headers}} | refusals(limits, 400, 408, 413, 422, 502, 503),
    )
    async def upload_photo(
        photo: Annotated[UploadFile, File(description="The photo's file.")],
        question: Asked,
        request: Request,
        response: Response,
    ) -> Result:
        """Caption a photo. The form holds only the file: the parameters go in the query."""
        if len((await request.form()).multi_items()) > 1:
            raise HTTPException(422, "send one field, photo; the parameters go in the URL's query")
        name = (photo.filename or "photo")[:_LONGEST_NAME]

        def content() -> bytes:
            """Read anew each time, so that a large upload waits on disk."""
            photo.file.seek(0)
            return photo.file.read()

        def see_and_ask() -> tuple[Upload, Result]:
            upload = see_upload(captioner, name, content(), limits.megapixels)
            return upload, upload.ask(captioner, question)

        await queue.run_ahead(lambda: check_header(name, content(), limits.megapixels))
        upload, result = await queue.run(request, see_and_ask)
        response.headers["Location"] = f"/v1/photos/{uploads.add(upload)}"
        response.headers["Scenecap-Notices"] = json.dumps(upload.notices)
        return result

    @queued.get(
        "/photos/{id}",
        response_description="The record.",
        responses=refusals(limits, 404, 422, 502, 503),
    )
    async def ask_again(id: PhotoId, question: Asked, request: Request) -> Result:
        """Caption an uploaded photo, which the model need not look at again."""
        upload = uploads.find(id)
        return await queue.run(request, lambda: upload.ask(captioner, question))

    @queued.get(
        "/photos/{id}/drawing",
        response_class=Response,
        response_description="A PNG.",
        responses=picture("image/png") | refusals(limits, 404, 422, 502, 503),
    )
    async def draw(id: PhotoId, question: Asked, request: Request) -> Response:
        """The answer as a picture, like that of `scenecap caption --draw`."""
        upload = uploads.find(id)

        def ask_and_draw() -> bytes:
            drawing = draw_result(read_photo(upload.preview), upload.recall(captioner, question))
            file = io.BytesIO()
            drawing.save(file, "PNG", compress_level=3)
            return file.getvalue()

        return Response(await queue.run(request, ask_and_draw), media_type="image/png")

    @direct.get(
        "/photos/{id}/preview",
        response_class=Response,
        response_description="A JPEG.",
        responses=picture("image/jpeg") | refusals(limits, 404, 422),
    )
    async def preview(id: PhotoId) -> Response:
        """The photo, upright and possibly reduced, in a format that browsers show."""
        return Response(uploads.find(id).preview, media_type="image/jpeg")

    @direct.get(
        "/health",
        response_description="The server is running, with its model loaded.",
        responses=refusals(limits),
    )
    async def health() -> Health:
        """Answers at once, however full the queue is."""
        return Health("ok", installed, queue.taken)

    return queued, direct
