"""The HTTP application."""

import json
from collections.abc import Collection
from functools import cache

from fastapi import FastAPI, Response
from fastapi.routing import APIRoute

from bide.server.access import Services
from bide.server.api import (
    batches,
    chain,
    channels,
    completions,
    events,
    holds,
    intents,
    keys,
    memory,
    messages,
    operations,
    presences,
    settings,
    space,
    tools,
    wallet,
)
from bide.server.gate import Gate
from bide.server.openapi import describe
from bide.server.page import serve_page
from bide.server.problems import MAX_BODY_BYTES, explain_failures

_ROUTERS = (
    *(presences.router, settings.router, messages.router, events.router, memory.router),
    *(batches.compactions, batches.imports, keys.router, keys.page, operations.router),
    *(chain.router, wallet.router, holds.router, space.router, intents.router),
    *(channels.router, channels.push, tools.router, tools.skills, tools.web, completions.router),
)


def create_app(services: Services, *, hosts: Collection[str], exposed: bool) -> Gate:
    app, routes = _application()
    return Gate(app, services, routes, hosts=hosts, exposed=exposed)


@cache
def _application() -> tuple[FastAPI, list[APIRoute]]:
    """With its routes under /v1. It holds nothing of a daemon's: the gate hands that to each request."""
    app = FastAPI(
        # This also leaves out the interactive pages, which load their scripts from a CDN.
        openapi_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    explain_failures(app)
    # `include_router` would build each route a second time, and keep the first requests waiting for that.
    routes = [route for router in _ROUTERS for route in router.routes if isinstance(route, APIRoute)]
    app.routes.extend(routes + operations.probes.routes)
    serve_page(app)
    document = cache(lambda: json.dumps(describe(app.routes)))
    app.add_route("/openapi.json", lambda _: Response(document(), media_type="application/json"))
    return app, routes
