"""The HTTP application."""

from collections.abc import Collection
from importlib.metadata import version

from fastapi import FastAPI

from bide.server import operations
from bide.server.access import Services
from bide.server.api import (
    chain,
    compactions,
    events,
    imports,
    intents,
    keys,
    memory,
    messages,
    presences,
    push,
    settings,
    space,
    wallet,
)
from bide.server.gate import Gate
from bide.server.problems import MAX_BODY_BYTES, explain_failures
from bide.shapes import Problem


def create_app(services: Services, *, hosts: Collection[str], exposed: bool) -> Gate:
    app = FastAPI(
        title="bide",
        version=version("bide"),
        # The interactive pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    explain_failures(app)
    subjects = (presences, settings, messages, events, memory, compactions, imports, keys)
    for subject in (*subjects, chain, wallet, space, intents, push):
        app.include_router(subject.router, prefix="/v1", responses={"default": {"model": Problem}})
    app.include_router(operations.router, responses={"default": {"model": Problem}})
    on_message = services.runtime.parts.background.make_way
    return Gate(app, keys=services.keys, hosts=hosts, exposed=exposed, on_message=on_message)
