"""The web page's files, and the one thing that a browser can do without a key: use a sign-in link."""

import os
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydantic import StringConstraints
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from bide.server.access import Daemon
from bide.server.bodies import Body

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
# The system's own table can lack these or have them wrong, and a browser then refuses the file.
_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".woff2": "font/woff2"}


class _Files(StaticFiles):
    def file_response(
        self,
        full_path: str | os.PathLike[str],
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers.update(_HEADERS)
        if kind := _TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = kind
        return response


class Code(Body):
    code: Annotated[str, StringConstraints(max_length=200)]


def serve_page(app: FastAPI) -> None:
    files, router = _Files(directory=FOLDER), APIRouter(include_in_schema=False)

    async def index(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    router.add_api_route("/", index, methods=["GET", "HEAD"])
    router.add_api_route("/sign-in", _sign_in, methods=["POST"])
    app.include_router(router)
    app.mount("/web", files)


def _sign_in(body: Code, daemon: Daemon) -> Response:
    secret = daemon.keys.sign_ins.redeem(body.code)
    return JSONResponse({"secret": secret}, headers={"Cache-Control": "no-store"})
