"""Which token a name means. Only the built-in list and the owner decide that, never the chain.

What a contract calls itself is only its claim, which may imitate a listed token.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from bide.chain.amounts import Amount, parse_units, split_amount
from bide.chain.contracts import Read, decode, read_all
from bide.chain.networks import Network, Token, looks_like_address, parse_address
from bide.chain.node import Node, printable
from bide.database import Database, metadata, presence_column
from bide.errors import Conflict, InvalidRequest

MAX_ADDED = 200
"""For one presence on one network."""

_ALIASES = {"ether": "eth", "ethereum": "eth", "usd": "usdc", "dollar": "usdc", "dollars": "usdc"}
# These would be read as another amount: "5 gwei", "5k", "1e3".
_MISLEADING = re.compile(r"g?wei|[kmb]|e[0-9]+|x[0-9a-f]*|0x.*|all|max", re.I)
_SYMBOL = re.compile(r"[0-9]{0,3}[A-Za-z][A-Za-z0-9._]{0,15}")

added_tokens = sa.Table(
    "bide_chain_tokens",
    metadata,
    presence_column(primary_key=True),
    sa.Column("network", sa.Text, primary_key=True),
    sa.Column("address", sa.Text, primary_key=True),
    sa.Column("symbol", sa.Text, nullable=False),
    sa.Column("folded_symbol", sa.Text, nullable=False),
    sa.Column("decimals", sa.Integer, nullable=False),
    sa.UniqueConstraint("presence_id", "network", "folded_symbol"),
)

MAX_DECIMALS = 36

_NAMES = {"USD Coin": "USDC", "Wrapped Ether": "WETH", "Ether": "ETH", "Ethereum": "ETH"}
# Digits, signs, and Cyrillic and Greek capitals, each above the Latin letter that it looks like.
_LOOKALIKES = str.maketrans(
    "01L5$АВСЕНІЈКМОРЅТХУԜԀՍΑΒΕΖΗΙΚΜΝΟΡΤΥΧ",
    "OIISSABCEHIJKMOPSTXYWDUABEZHIKMNOPTYX",
)


class Tokens:
    """The tokens that have a name on one network: ETH, WETH, USDC, and then the owner's."""

    def __init__(self, network: Network, added: Iterable[Token] = ()) -> None:
        self.network = network
        self.built_in = (network.eth, network.weth, network.usdc)
        self._by_symbol = {token.symbol.lower(): token for token in (*self.built_in, *added)}
        self._by_address = {token.address.lower(): token for token in self if token.address}

    def __iter__(self) -> Iterator[Token]:
        return iter(self._by_symbol.values())

    def get(self, symbol: str) -> Token | None:
        folded = symbol.strip().lower() if symbol.isascii() else ""
        return self._by_symbol.get(_ALIASES.get(folded, folded))

    def at(self, address: str) -> Token | None:
        return self._by_address.get(address.lower())

    def named(self, text: str) -> Token:
        """Finds a listed token by its symbol in any case, or by its address."""
        if token := self.at(parse_address(text)) if looks_like_address(text) else self.get(text):
            return token
        raise InvalidRequest(
            f"{text[:50]!r} is not a listed token on {self.network.name}.",
            f"Use {', '.join(token.symbol for token in [*self][:12])}, "
            "or list it with `bide chain add ADDRESS`.",
            value=text[:50],
        )


def parse_amount(text: str, tokens: Tokens, *, zero: bool = False) -> Amount:
    """Reads "8.2 USDC", "0.05eth" or "$5". `zero` lets the amount be nothing."""
    number, unit = split_amount(text)
    return parse_units(number, tokens.named(unit), zero=zero)


def listed_tokens(database: Database, presence_id: str, network: Network) -> Tokens:
    rows = database.rows(sa.select(added_tokens).where(_mine(presence_id, network)).order_by("folded_symbol"))
    return Tokens(network, (Token(network.chain_id, r.address, r.symbol, r.decimals) for r in rows))


def add_token(database: Database, presence_id: str, network: Network, token: Token) -> None:
    """Adding a token again under the same symbol changes nothing."""
    if not _SYMBOL.fullmatch(token.symbol) or _MISLEADING.fullmatch(token.symbol):
        raise InvalidRequest(
            f"{token.symbol[:50]!r} cannot be a token's symbol.",
            "Choose one of up to 16 English letters and digits (on the command line, with --symbol).",
            value=token.symbol[:50],
        )
    row = {"address": token.address, "symbol": token.symbol, "decimals": token.decimals}
    keys = {"presence_id": presence_id, "network": network.name, "folded_symbol": token.symbol.lower()}
    try:
        with database.write() as connection:
            if _is_new(token, listed_tokens(database, presence_id, network)):
                connection.execute(added_tokens.insert().values(**row, **keys))
    except IntegrityError:
        raise Conflict("The list of tokens changed meanwhile.", "Try again.") from None


def remove_token(database: Database, presence_id: str, network: Network, token: Token) -> None:
    if token in Tokens(network).built_in:
        raise InvalidRequest(f"{token.symbol} is built in, and stays.", value=token.symbol)
    this = _mine(presence_id, network) & (added_tokens.c.address == token.address)
    database.execute(added_tokens.delete().where(this))


def _mine(presence_id: str, network: Network) -> sa.ColumnElement[bool]:
    return (added_tokens.c.presence_id == presence_id) & (added_tokens.c.network == network.name)


def _is_new(token: Token, listed: Tokens) -> bool:
    namesake = listed.get(token.symbol)
    if namesake == token:
        return False
    if same := listed.at(token.contract):
        raise Conflict(f"That token is listed already, as {same.symbol}.", value=token.address)
    if namesake:
        raise Conflict(
            f"{token.symbol} already means {namesake.address or 'ETH itself'}, "
            f"and {token.address} is another contract.",
            "It may be an imitation. To list it anyway, rename it (on the command line, with --symbol).",
            value=token.symbol,
        )
    if len([*listed]) - len(listed.built_in) >= MAX_ADDED:
        raise Conflict(f"{MAX_ADDED} tokens are listed already.", "Remove one with `bide chain rm SYMBOL`.")
    return True


@dataclass(frozen=True)
class Claims:
    """A contract's own account of itself. Anyone can deploy one that claims anything."""

    symbol: str | None
    name: str | None
    decimals: int | None


def claims_of(node: Node, addresses: Sequence[str]) -> list[Claims]:
    if not addresses:
        return []
    questions = (("symbol()", None), ("name()", None), ("decimals()", "uint8"))
    values = read_all(node, [Read(address, *asked) for address in addresses for asked in questions]).values
    return [
        Claims(_text(symbol), _text(name), None if decimals is None or decimals > MAX_DECIMALS else decimals)
        for symbol, name, decimals in zip(values[::3], values[1::3], values[2::3], strict=True)
    ]


def find_token(node: Node, tokens: Tokens, text: str) -> Token:
    """Finds a token by a listed symbol or by any address. An unlisted one has its address for a symbol."""
    if not looks_like_address(text):
        return tokens.named(text)
    address = parse_address(text)
    return tokens.at(address) or unlisted(node, address, claims_of(node, [address])[0])


def unlisted(node: Node, address: str, claims: Claims) -> Token:
    if claims.decimals is None:
        raise InvalidRequest(
            f"There is no token at {address} on {node.network.name}: nothing there states usable decimals.",
            "Check the address and the network.",
            value=address,
        )
    return Token(node.network.chain_id, address, address, claims.decimals)


def _text(answer: bytes | None) -> str | None:
    """Early tokens answer with 32 bytes rather than a string."""
    if not answer:
        return None
    raw = answer.rstrip(b"\0") if len(answer) == 32 else decode("bytes", answer)
    return printable(raw[:4096].decode(errors="replace"), 40) if raw else None


def imitated(address: str, claims: Claims, tokens: Tokens) -> str | None:
    """Returns the symbol of another, listed token that this one's symbol or name would be taken for."""
    itself = tokens.at(address)
    if itself in tokens.built_in:
        return None
    known = {token.symbol: token.symbol for token in tokens if token != itself} | _NAMES
    # The first word of a symbol counts alone too, as in "USDC.e" or "USDC - claim your reward".
    first_word = re.split(r"[ ._|(-]", (claims.symbol or "").lstrip("$ "))[0]
    for shape in map(_shape, (claims.symbol or "", first_word, claims.name or "")):
        for text, symbol in known.items():
            if _alike(shape, _shape(text)):
                return symbol
    return None


def _shape(text: str) -> str:
    """Reduces a text to how it looks, without accents, case, spaces and whatever is invisible."""
    letters = unicodedata.normalize("NFKD", text).upper().translate(_LOOKALIKES)
    return "".join(filter(str.isalnum, letters))


def _alike(shape: str, known: str) -> bool:
    """Among enough matching letters, one from another script is taken for the letter in its place."""
    if len(shape) != len(known):
        return False
    odd = [letter for letter, other in zip(shape, known, strict=True) if letter != other]
    return 2 * len(odd) <= len(known) and not any(letter.isascii() for letter in odd)
