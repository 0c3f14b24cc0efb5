"""Refuse a request for the model before its body has cost memory or disk."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.types import Message

from scenecap.web.limits import Limits
from scenecap.web.queue import Queue


def _bounded(request: Request, limits: Limits) -> Request:
    too_large = f"the upload is over the limit of {limits.upload_bytes / 1e6:g} MB"
    if int(request.headers.get("content-length", 0)) > limits.upload_bytes:
        raise HTTPException(413, too_large)
    deadline: float | None = asyncio.get_running_loop().time() + limits.upload_seconds
    received = 0

    async def receive() -> Message:
        nonlocal deadline, received
        try:
            async with asyncio.timeout_at(deadline):  # A stalled upload holds a place in the queue.
                message = await request.receive()
        except TimeoutError:
            late = f"the upload took longer than the limit of {limits.upload_seconds:g} seconds"
            raise HTTPException(408, late) from None
        received += len(message.get("body", b""))
        if received > limits.upload_bytes:  # A chunked upload declares no length.
            raise HTTPException(413, too_large)
        if not message.get("more_body"):
            deadline = None
        return message

    return Request(request.scope, receive)


def admitting_route(queue: Queue, limits: Limits) -> type[APIRoute]:
    """A class of routes, because FastAPI reads the whole body before it calls a dependency."""

    class AdmittingRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def admit(request: Request) -> Response:
                with queue.place():
                    return await handle(_bounded(request, limits))

            return admit

    return AdmittingRoute
