"""Says what went wrong with a request, and what to do about it.

A provider's own message is read but never repeated, since it may quote the key or the conversation.
"""

import re

import httpx2
from pydantic_ai import exceptions as faults

from bide.errors import RouteFailed
from bide.routes.failures import ContextOverflow, Rejected, Stalled, Transient
from bide.routes.route import Route

# The vendors' libraries do not validate a stream, so JSON of the wrong shape trips them up as the last two.
FAULTS = (faults.AgentRunError, faults.UserError, httpx2.HTTPError, TimeoutError, AttributeError, TypeError)
LATER = "Try again in a while, or choose another model with `bide route set`."

# Wordings of llama.cpp, vLLM, LM Studio and gateways, beyond those that pydantic-ai knows.
_TOO_LONG = re.compile(
    r"context[ _](length|window|size)|maximum (model|prompt) length|(prompt|input) is too long"
    r"|too many tokens|input token count"
)


def diagnose(error: Exception, route: Route) -> RouteFailed:
    who = route.label
    if isinstance(error, TimeoutError):
        return Stalled(f"{who} stopped answering.", LATER)
    if isinstance(error, faults.ContentFilterError):
        return declined(route)
    if isinstance(error, faults.ModelEmptyResponseError):
        return empty(route)
    status = error.status_code if isinstance(error, faults.ModelHTTPError) else None
    if status is None and isinstance(error, faults.ModelConnectionError | httpx2.HTTPError):
        return Transient(f"{who} could not be reached, or broke off its reply.", _reach(route))
    if refusal := _refusal(error, status, route):
        return refusal
    retry_after = error.retry_after if isinstance(error, faults.ModelAPIError) else None
    if isinstance(error, faults.ModelRateLimitError):
        return Transient(
            f"{who} is limiting the rate of requests{_http(status)}.", LATER, retry_after=retry_after
        )
    if status or isinstance(error, faults.ModelUnavailableError | faults.ModelServerError):
        return Transient(f"{who} failed to answer{_http(status)}.", LATER, retry_after=retry_after)
    return Transient(f"{who} sent an error or something unreadable in place of a reply.", _reach(route))


def empty(route: Route) -> RouteFailed:
    return Transient(f"{route.label} sent an empty reply.", LATER)


def declined(route: Route) -> RouteFailed:
    fix = "Reword the message, or choose another model with `bide route set`."
    return RouteFailed(f"{route.label} declined to answer this.", fix)


def _refusal(error: Exception, status: int | None, route: Route) -> RouteFailed | None:
    """The failures that would only happen again."""
    who, http = route.label, _http(status)
    said_so = status in (400, 422, 500, None) and _TOO_LONG.search(str(error)[:2000].lower())
    if isinstance(error, faults.ModelContextWindowExceededError) or status == 413 or said_so:
        fix = "Send a shorter message, or choose a model with a longer context."
        return ContextOverflow(f"{who} found the prompt too long.", fix)
    if isinstance(error, faults.ModelAuthenticationError):
        fix = "Give the route a key that may use this model, with `bide route set`."
        return RouteFailed(f"{who} did not accept the key{http}.", fix)
    if isinstance(error, faults.ModelQuotaExceededError):
        return RouteFailed(f"{who} says the account is out of credit or quota{http}.", "Top it up there.")
    if isinstance(error, faults.ModelNotFoundError):
        return RouteFailed(f"{who} has no model named {route.name!r}{http}.", _find(route))
    unfit = isinstance(error, faults.ModelRequestRejectedError | faults.UserError)
    if unfit or (status and status < 500 and status not in (408, 409, 429)):
        fix = "Check that the model supports tools and this effort, or pick another with `bide route set`."
        return Rejected(f"{who} rejected the request{http}.", fix)
    return None


def _http(status: int | None) -> str:
    return f" (HTTP {status})" if status else ""


def _reach(route: Route) -> str:
    if route.provider == "ollama":
        return "Check that Ollama is running: `ollama serve`."
    if route.is_local:
        return "Check that the machine has enough free memory, and try again."
    return "Check the base URL, and that the server is running." if route.base_url else "Check the network."


def _find(route: Route) -> str:
    if route.provider == "ollama":
        return f"Fetch it with `ollama pull {route.name}`."
    if route.base_url:
        return "Give the name as that server lists it, and check the base URL, which often ends in /v1."
    return "Check the name, and set it with `bide route set`."
