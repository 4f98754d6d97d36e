"""The Python client for the HTTP API."""

from bide.client.core import Client
from bide.client.transport import Event

__all__ = ["Client", "Event"]
