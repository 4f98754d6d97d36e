"""`bide prefs`."""

import math
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, cast

from bide.cli.questions import confirm
from bide.cli.run import Run, Yes, argument, group
from bide.cli.terminal import Cell
from bide.errors import InvalidRequest

_OFF = ("none", "null")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# Memory follows the presence's time zone, so showing it twice would only mislead.
_DERIVED = "memory.timezone"
_BUDGETS = ("daily_tokens", "daily_usd")


def show(run: Run) -> None:
    """Show every preference and memory setting."""
    preferences = run.client.preferences()
    if page := run.page(preferences):
        values = dict(_flattened(preferences))
        rows: list[tuple[Cell, Cell]] = [((name, "cyan"), _spelled(value)) for name, value in values.items()]
        page.rows(rows, label_width=max(map(len, values)))


commands = group("How it addresses you, and how its memory behaves.", alone=show)


@commands.command("set", context_settings={"ignore_unknown_options": True})
def set_(
    run: Run,
    settings: Annotated[list[str], argument("NAME VALUE", "Or NAME=VALUE; one or more.")],
    yes: Yes = False,
) -> None:
    """Change preferences.

    Names are those of `bide prefs show`. `none` switches a setting off, and commas part a list.
    If a shorter timer or a smaller budget would take notes at once, it says how many and asks.

    \b
    bide prefs set call_me Ana
    bide prefs set memory.fade_days none
    bide prefs set memory.keep_lasting false
    bide prefs set memory.policy.preserve_tags work,health
    """
    current = dict(_flattened(run.client.preferences()))
    changes: dict[str, Any] = {}
    changed: list[str] = []
    for given, text in _pairs(settings):
        name = _full_name(given, current)
        *groups, last = name.split(".")
        place = changes
        for part in groups:
            place = place.setdefault(part, {})
        typed = groups or text.lower() in _OFF or name in _BUDGETS
        place[last] = parse_value(name, text, current[name]) if typed else text
        changed.append(name)
    if "memory" in changes and (warning := run.client.preview_preferences(changes)["text"]):
        confirm(warning, "Change it?", yes=yes)
    result = run.client.set_preferences(changes)
    now = dict(_flattened(result))
    run.show(result, "\n".join(f"{name} is now {_spelled(now[name])}" for name in changed))


def parse_value(name: str, text: str, like: object) -> object:
    """The text as a setting of the same kind as `like`. A setting that is off is a number."""
    word = text.strip().lower()
    if isinstance(like, list):
        parts = (part.strip(" \"'") for part in text.strip("[] ").split(","))
        return [] if word in _OFF else [part for part in parts if part]
    if isinstance(like, bool):
        if word not in _TRUTHS:
            raise InvalidRequest(f"{name} cannot be {text!r}.", "Say true or false.")
        return _TRUTHS[word]
    if word in (*_OFF, "off"):
        return None
    if isinstance(like, str):
        return text
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InvalidRequest(f"{name} cannot be {text!r}.", "Give a number, or `none` to switch it off.")
    return int(number) if number.is_integer() else number


def _pairs(words: list[str]) -> Iterator[tuple[str, str]]:
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if not equals and (value := next(rest, None)) is None:
            raise InvalidRequest(
                f"{name!r} has no value.", "Write NAME VALUE, and quote a value with spaces."
            )
        yield name, value


def _full_name(given: str, names: Mapping[str, object]) -> str:
    """`fade_days` and `fade-days` stand for `memory.fade_days`."""
    short = given.lstrip("-").replace("-", "_").lower()
    if found := [name for name in names if f".{name}".endswith(f".{short}")]:
        return found[0]
    endings = {name.rpartition(".")[2]: name for name in names}
    close = get_close_matches(short.rpartition(".")[2], endings, 1)
    hint = f"Did you mean {endings[close[0]]}?" if close else "`bide prefs` lists them."
    raise InvalidRequest(f"There is no preference {given!r}.", hint)


def _flattened(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(cast(dict[str, object], value), f"{prefix}{name}.")
        elif prefix + name != _DERIVED:
            yield prefix + name, value


def _spelled(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(cast(list[str], value)) or "none"
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
