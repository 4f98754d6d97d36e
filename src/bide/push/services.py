"""Apprise, which knows the services. A URL holds its service's token, so no error or log line quotes one."""

import logging
import re
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from bide.errors import InvalidRequest, ScopeMissing

if TYPE_CHECKING:
    from apprise import NotifyBase

SEND_SECONDS = 30

_STATUS = re.compile(r"error=(\d{3})\b")
_FIX = "Write it like ntfys://ntfy.sh/TOPIC or tgram://BOT_TOKEN/CHAT_ID: docs/notifications.md has more."


def service_of(url: str, *, may_read_files: bool) -> str:
    """The service's name, if Apprise can use the URL. Nothing is sent."""
    service = _service(url)
    if service is None:
        raise InvalidRequest("That is not a push URL, or a part of it is missing.", _FIX)
    attachments = _apprise().AppriseAttachment
    if not may_read_files and any(
        isinstance(value, attachments) and value for value in vars(service).values()
    ):
        raise ScopeMissing(
            "That URL names a file, which would be read on the daemon's machine.",
            "Only the operator's key may add it.",
        )
    return str(service.service_name)


def send(url: str, title: str, body: str) -> str | None:
    """None if the service took it. Otherwise why not, as a clause."""
    if (service := _service(url)) is None:
        return "its URL can no longer be used"
    # A service without titles gets the title as a first line, which a split would send all by itself.
    if service.title_maxlen <= 0 and len(f"{title}\r\n{body}") > service.body_maxlen:
        title = ""
    apprise = _apprise()
    sender = apprise.Apprise(service)
    options = {
        "body_format": apprise.NotifyFormat.TEXT,
        "timeout": SEND_SECONDS,
        "log_level": logging.WARNING,
    }
    with sender.notify(body=body, title=title, **options) as result:
        if result:
            return None
        logged = " ".join(str(entry.message) for entry in result.logs())
    if status := _STATUS.search(logged):
        return f"it answered with HTTP status {status[1]}"
    if result.timeout_count or "connection" in logged.lower():
        return "it could not be reached"
    return "it turned the message down"


def _service(url: str) -> "NotifyBase | None":
    apprise = _apprise()
    # With no image, no service is sent off to fetch Apprise's logo.
    options: dict[str, Any] = {
        "app_id": "bide",
        "app_desc": "bide",
        "image_url_mask": "",
        "image_url_logo": "",
    }
    try:
        if (parsed := apprise.plugins.url_to_dict(url)) is None:
            return None
        # Left alone, Apprise sends a long message whole, and the service refuses or cuts it.
        settings = {"overflow": apprise.OverflowMode.SPLIT, **parsed}
        return apprise.Apprise.instantiate(settings, asset=apprise.AppriseAsset(**options))
    except (ValueError, TypeError, LookupError, AttributeError):  # Each service parses its own URLs.
        return None


@cache
def _apprise() -> ModuleType:
    import apprise

    logging.getLogger("apprise").propagate = False
    return apprise
