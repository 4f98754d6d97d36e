"""The five views of the chain. Each only reads, and says "unknown" rather than guess.

This module has what each may be asked, alike by a route, a tool, a watch and a script.
"""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bide.errors import InvalidRequest

MAX_HOURS = 366 * 24
MAX_BLOCKS = 200_000

NetworkName = Annotated[
    str | None, Field(max_length=30, description="base, base-sepolia or devnet. Default: the wallet's")
]
Owner = Annotated[str | None, Field(max_length=100, description="Any address. Default: the wallet's")]


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    network: NetworkName = None


class TokensQuery(Query):
    address: Owner = None
    token: str | None = Field(default=None, max_length=100, description="Only this symbol or token address")


class PoolsQuery(Query):
    pair: str = Field(default="ETH-USDC", max_length=100, description="Two symbols or addresses")
    amount: str | None = Field(default=None, max_length=200, description='To quote selling, such as "1 ETH"')


class PositionsQuery(Query):
    address: Owner = None
    keep: bool = Field(default=True, description="Measure the next change from this reading")


class SafetyQuery(Query):
    token: str = Field(max_length=100, description="Its address, or a listed symbol")


class HistoryQuery(Query):
    address: Owner = None
    hours: float | None = Field(default=None, gt=0, le=MAX_HOURS, description="How far back. Default: 24")
    blocks: int | None = Field(default=None, ge=1, le=MAX_BLOCKS, description="Search at most so many")
    before: int | None = Field(default=None, ge=1, le=2**53, description="Search only earlier blocks")
    limit: int = Field(default=20, ge=1, le=200)


QUERIES: Mapping[str, type[Query]] = {
    "tokens": TokensQuery,
    "pools": PoolsQuery,
    "positions": PositionsQuery,
    "safety": SafetyQuery,
    "history": HistoryQuery,
}


def parse_query(view: str, params: Mapping[str, object]) -> Query:
    if (kind := QUERIES.get(view)) is None:
        raise InvalidRequest(
            f"There is no chain view {view[:50]!r}.", f"Use one of {', '.join(QUERIES)}.", value=view[:50]
        )
    try:
        return kind.model_validate(params)
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))[:50]
        raise InvalidRequest(
            f"The {view} view cannot take {name!r}: {fault['msg'].lower()}.",
            f"It takes {', '.join(kind.model_fields)}.",
        ) from None
