"""The routes, a module for each subject. Here is what they share."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

FILE: dict[str, Any] = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}
"""Describes a body of raw bytes in the OpenAPI document."""
Line = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^[^\x00-\x1f\x7f]*$")
]


def subject(tag: str, prefix: str = "/v1") -> APIRouter:
    """Returns a router whose routes are complete, so that the application can take them as they are."""
    return APIRouter(prefix=prefix, tags=[tag], generate_unique_id_function=lambda route: route.name)


async def _content(request: Request) -> bytes:
    return await request.body()


Content = Annotated[bytes, Depends(_content)]
"""A body of raw bytes."""
ApiKey = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class HostName(Body):
    host: str = Field(
        max_length=2000, description="A name, `*.name`, an address or a URL; a port is optional"
    )
