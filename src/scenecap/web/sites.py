"""Keep other sites' pages from driving the server, and ours from loading anything of theirs."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenecap.errors import quoted
from scenecap.web.refusals import refusal

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Or a browser would mix an older version's scripts with a newer one's.
    "Cache-Control": "no-cache",
}


class OwnSiteOnly:
    """Middleware. `host` is the address or name that the server was told to listen on."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app, self._names = app, {"localhost", host.lower()}

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot own a bare address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ip_address(name))
        except ValueError:
            return False

    def _objection(self, headers: Headers, path: str) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_ours(host):
            return (
                f"Host {quoted(host)} is not this server: use its IP address, localhost or --host"
            )
        if origin not in (None, f"http://{host}", f"https://{host}"):
            return f"Origin {quoted(origin)} is another site, whose pages may not use this server"
        # Links and <img> send no Origin. A link to the page itself does no harm.
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign and path not in ("/", "/docs"):
            return "the request comes from another site, whose pages may not use this server"
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http" and (
            objection := self._objection(Headers(scope=scope), scope["path"])
        ):
            app = refusal(403, objection)
        await app(scope, receive, send_guarded)
