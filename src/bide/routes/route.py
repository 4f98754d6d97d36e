"""Which model to ask, where, and how hard it should think."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bide.errors import InvalidRequest
from bide.providers import EFFORTS, PROVIDERS
from bide.shapes import ContextSource

LONGEST_NAME = 1000
CONTEXTS = range(1024, 10_000_001)
OLLAMA_CONTEXT = 4096
"""Ollama serves this much on most cards, and cuts a longer prompt without a word."""
MOST_FALLBACKS = 3

# Lower bounds for each family, first match first. No window is longer than 128,000 tokens anyway.
_KNOWN_CONTEXTS = (
    (r"gpt-3\.5", 16_000),
    (r"gpt-4(-0\d+)?$", 8192),
    (r"gpt-4|gpt-oss|gpt-5.*chat|o1-mini", 128_000),
    (r"gpt-[5-9]|o[134]\b|claude-", 200_000),
    (r"gemini-", 1_000_000),
)
_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*(:\w+)?", re.ASCII)
_FAMILIES = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}
_FORMS = f"Use `local`, or provider:name with one of {', '.join(PROVIDERS)}, or give a base URL."


@dataclass(frozen=True)
class Route:
    """`model` is `provider:name`, `local`, `local:PATH` or `local:REPO`.

    With `base_url` it is any name that the server there knows, sent as it stands. A relative PATH is made
    absolute. `context` is the model's context in tokens, for a model whose own is not known.
    """

    model: str
    base_url: str | None = None
    effort: str | None = None
    context: int | None = None
    fallbacks: tuple["Route", ...] = ()
    """These are asked in order when this route fails."""
    takes_tools: bool = True
    """False once the server has said that the model supports none."""
    reported_context: int | None = None
    """What the server, or the provider's list, last said its context is."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Route":
        fields: dict[str, Any] = {
            **stored,
            "fallbacks": tuple(map(cls.from_json, stored.get("fallbacks", ()))),
        }
        return cls(**fields)

    def __post_init__(self) -> None:
        model = self.model.strip()
        if not model or len(model) > LONGEST_NAME or not model.isprintable():
            cause = f"A model's name is one line of 1 to {LONGEST_NAME} characters."
            raise InvalidRequest(cause, _FORMS)
        if self.base_url is None:
            model = _checked_model(model)
        else:
            object.__setattr__(self, "base_url", _checked_url(self.base_url.strip()))
        object.__setattr__(self, "model", model)
        if self.effort is not None and self.effort not in EFFORTS:
            cause = f"{self.effort[:40]!r} is not an effort."
            raise InvalidRequest(cause, f"Use one of {', '.join(EFFORTS)}.", value=self.effort)
        if self.context is not None and (type(self.context) is not int or self.context not in CONTEXTS):
            fix = f"Give a whole number of tokens from {CONTEXTS[0]:,} to {CONTEXTS[-1]:,}."
            raise InvalidRequest(f"A context of {self.context!r} is out of range.", fix, value=self.context)
        if len(self.fallbacks) > MOST_FALLBACKS:
            raise InvalidRequest(f"A route has at most {MOST_FALLBACKS} fallbacks.", "Leave some out.")
        if len({route.identity for route in self.chain}) < len(self.chain):
            raise InvalidRequest("A fallback repeats the route or another fallback.", "Name each model once.")

    @property
    def chain(self) -> tuple["Route", ...]:
        """This route and then its fallbacks."""
        return (self, *self.fallbacks)

    @property
    def identity(self) -> str:
        """The model and its server, whatever the other settings are."""
        return f"{self.model} {self.base_url or ''}".strip()

    @property
    def destination(self) -> str:
        """Where its key goes: the base URL, or else the provider's name."""
        return self.base_url or self.provider

    def noting(self, asked: "Route") -> "Route":
        """Returns this route with what was learnt about `asked`, which may be itself or a fallback."""
        learnt = asked if asked.identity == self.identity else self
        return replace(
            self,
            fallbacks=tuple(route.noting(asked) for route in self.fallbacks),
            takes_tools=learnt.takes_tools,
            reported_context=learnt.reported_context,
        )

    @property
    def provider(self) -> str:
        """A key of `PROVIDERS`, "local", or "compatible" for a route with a base URL."""
        return "compatible" if self.base_url else self.model.partition(":")[0]

    @property
    def name(self) -> str:
        """The model as its provider knows it. Empty for the default local model."""
        return self.model if self.base_url else self.model.partition(":")[2]

    @property
    def label(self) -> str:
        """Who answers, as the subject of a sentence."""
        if self.base_url:
            return f"The server at {urlsplit(self.base_url).netloc}"
        return "The local model" if self.is_local else PROVIDERS[self.provider].label

    @property
    def is_local(self) -> bool:
        return self.provider == "local"

    @property
    def needs_key(self) -> bool:
        """False for a base URL, which takes a key but may not want one."""
        return self.provider in PROVIDERS and bool(PROVIDERS[self.provider].key_variables)

    @property
    def context_source(self) -> ContextSource:
        """A server's word overrules a larger number of the owner's. A provider's list may be out of date."""
        reported = self.reported_context
        if self.context and (not reported or self.needs_key or self.context <= reported):
            return "set"
        return "reported" if reported else "assumed"

    @property
    def context_tokens(self) -> int:
        if given := self.context if self.context_source == "set" else self.reported_context:
            return given
        if self.provider in ("local", "ollama"):
            return OLLAMA_CONTEXT
        name = self.name.rpartition("/")[2].lower()
        known = (tokens for family, tokens in _KNOWN_CONTEXTS if re.match(family, name))
        return next(known, 128_000 if self.provider in _FAMILIES.values() else 32_768)


def _checked_model(model: str) -> str:
    given, colon, name = model.partition(":")
    provider, name = given.strip().lower(), name.strip()
    if provider == "local":
        return f"local:{_checked_source(name)}" if colon else "local"
    if provider not in PROVIDERS:
        raise InvalidRequest(f"{model!r} is not a route.", _suggestion(provider, name) + _FORMS, value=model)
    if not name or " " in name:
        fix = f"Name one, as in {PROVIDERS[provider].default_model}."
        raise InvalidRequest(f"{model!r} names no model.", fix, value=model)
    return f"{provider}:{name}"


def _suggestion(provider: str, name: str) -> str:
    for family, owner in _FAMILIES.items():
        if provider.startswith(family):
            guess = name or (provider if provider != family else "")
            return f"Did you mean {f'{owner}:{guess}' if guess else PROVIDERS[owner].default_model}? "
    for close in difflib.get_close_matches(provider, ["local", *PROVIDERS], n=1):
        return f"Did you mean {close}{':' if name else ''}{name}? "
    return ""


def _checked_source(source: str) -> str:
    if source.startswith(("/", "~", ".")) or source.lower().endswith(".gguf"):
        try:
            return str(Path(source).expanduser().absolute())
        except RuntimeError:
            raise InvalidRequest(f"{source!r} is in no known home folder.", "Give the whole path.") from None
    if not _REPO.fullmatch(source):
        raise InvalidRequest(
            f"{source!r} is neither a GGUF file nor a Hugging Face repository.",
            "Use local, local:/path/to/model.gguf or local:owner/name.",
            value=source,
        )
    return source


def _checked_url(url: str) -> str:
    """No error repeats the URL, which may hold a secret."""
    malformed = InvalidRequest(
        "The base URL is not a web address.", "Give one like http://localhost:8000/v1."
    )
    try:
        parts = urlsplit(url)
        port, host = parts.port, (parts.hostname or "").encode("idna")
    except ValueError:
        raise malformed from None
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise InvalidRequest(
            "The base URL holds credentials, a query or a fragment.",
            "Leave them out, and give the key separately.",
        )
    plain = url.isprintable() and " " not in url and len(url) <= LONGEST_NAME
    if parts.scheme not in ("http", "https") or not host or port == 0 or not plain:
        raise malformed
    return url.rstrip("/").removesuffix("/chat/completions")
