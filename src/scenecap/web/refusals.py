"""Every refusal has one shape: `{"error": "what was wrong"}`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from scenecap.errors import ScenecapError, UnavailableError


@dataclass(frozen=True)
class Refusal:
    """The answer to a request that was not carried out."""

    error: str


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    # ASCII only, so that no text quoted from a request can break the encoding.
    return Response(json.dumps({"error": message}), status, headers, "application/json")


def explain_refusals(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, error.detail, error.headers)

    @app.exception_handler(ScenecapError)
    async def unusable(_: Request, error: ScenecapError) -> Response:
        return refusal(502 if isinstance(error, UnavailableError) else 422, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if first["loc"][0] == "body":
            return refusal(422, "photo: upload a file in this multipart field, not a path or URL")
        return refusal(422, f"{first['loc'][1]}: {first['msg'].removeprefix('Value error, ')}")
