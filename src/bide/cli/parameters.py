"""Three changes to Typer's parameters: a fast start, a check for UTF-8, and plainer help.

Typer passes every value, even an absent one, through pydantic, whose import would add half again to a short
command. Here only a value that needs converting goes that way.
"""

from collections.abc import Callable, Iterable
from typing import Any

from typer.core import TyperArgument, TyperOption

from bide.errors import InvalidRequest


class _Option(TyperOption):
    def process_value(self, ctx: Any, value: Any) -> Any:
        return _process(self, ctx, value, super().process_value)


class _Argument(TyperArgument):
    def process_value(self, ctx: Any, value: Any) -> Any:
        return _process(self, ctx, value, super().process_value)

    def get_usage_pieces(self, ctx: Any) -> list[str]:
        return [str(self.metavar) if self.required else f"[{self.metavar}]"]

    def get_help_record(self, ctx: Any) -> tuple[str, str]:
        return str(self.metavar), self.help or ""


def adapt(parameters: Iterable[object]) -> None:
    # Typer takes a class for a command, but none for a parameter.
    for parameter in parameters:
        if isinstance(parameter, TyperArgument):
            parameter.__class__ = _Argument
        else:
            parameter.__class__ = _Option


def _process(parameter: _Option | _Argument, context: Any, value: Any, convert: Callable[..., Any]) -> Any:
    kind = parameter.type_descriptor.annotation
    is_text = kind in (str, list[str])
    if is_text and value:
        _check_encoding(value if isinstance(value, str) else "".join(value), str(parameter.name))
    missing = parameter.required and parameter.value_is_missing(value)
    if missing or not (is_text or value is None or value is parameter.default):
        return convert(context, value)
    if value is None and kind == list[str]:
        value = ()
    return parameter.callback(context, parameter, value) if parameter.callback else value


def _check_encoding(text: str, name: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidRequest(
            f"The {name.replace('_', ' ')} given is not valid UTF-8.",
            "Convert it with iconv, or set your terminal to UTF-8.",
        ) from None
