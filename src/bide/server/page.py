"""The web page's files, and the one thing that a browser can do without a key: use a sign-in link."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import StringConstraints

from bide.errors import NotFound
from bide.server.access import Daemon
from bide.server.api import Body

FOLDER = Path(__file__).parent.parent / "web"

_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "font", "connect")),
    "img-src 'self' blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy to make them, nothing can turn a string into markup or code.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}


class Code(Body):
    code: Annotated[str, StringConstraints(max_length=200)]


def serve_page(app: FastAPI) -> None:
    app.add_api_route("/sign-in", _sign_in, methods=["POST"], include_in_schema=False)
    app.add_route("/", _send_file)
    app.add_route("/web/{name:path}", _send_file)


async def _send_file(request: Request) -> Response:
    name = request.path_params.get("name", "index.html")
    if name not in _files():
        raise NotFound("The web page has no such file.", "Reload the page.")
    content, tag = _files()[name]
    headers = {**_HEADERS, "ETag": tag}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[Path(name).suffix])


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    """Each with its ETag. They are read once, so no request names a path on the disk."""
    found = {file: file.read_bytes() for file in FOLDER.rglob("*") if file.suffix in _TYPES}
    return {
        file.relative_to(FOLDER).as_posix(): (content, f'"{hashlib.sha256(content).hexdigest()[:32]}"')
        for file, content in found.items()
    }


def _sign_in(body: Code, daemon: Daemon) -> Response:
    secret = daemon.keys.sign_ins.redeem(body.code)
    return JSONResponse({"secret": secret}, headers={"Cache-Control": "no-store"})
