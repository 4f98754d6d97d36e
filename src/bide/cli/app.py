"""Builds the tree of commands, runs one, and turns each way that it can end into an exit status."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any, cast

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from bide.cli.run import Run, flag
from bide.cli.terminal import complain
from bide.errors import BideError, InvalidRequest

Command = TyperCommand | TyperGroup

# The module in `commands` and the function of each command that is in no group.
_SINGLE = {
    "say": ("talk", "say"),
    "raise": ("presences", "raise_presence"),
    "open": ("daemon", "open_page"),
    "status": ("daemon", "status"),
    "stop": ("daemon", "stop"),
    "serve": ("daemon", "serve"),
    "doctor": ("doctor", "doctor"),
    "backup": ("backup", "backup"),
    "restore": ("backup", "restore"),
    "confirm": ("confirm", "confirm"),
    "mcp": ("daemon", "serve_mcp"),
}
# Each group is `commands` in the module of its name.
_GROUPS = (
    *("memory", "standing", "prefs", "route", "thread", "presences", "keys", "wallet", "chain", "devnet"),
    *("intents", "space", "channels", "push", "web", "tools", "skills", "service"),
)


def build(arguments: Sequence[str] = ()) -> TyperGroup:
    """Builds all the commands, or for a quick start only the one that the arguments begin with."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        subcommand_metavar="[COMMAND]",
        context_settings={"help_option_names": []},
    )
    app.callback(invoke_without_command=True)(_bide)
    names = [*_SINGLE, *_GROUPS]
    for name in [name for name in arguments[:1] if name in names] or names:
        module, attribute = _SINGLE.get(name, (name, "commands"))
        found = getattr(import_module(f"bide.cli.commands.{module}"), attribute)
        if name in _GROUPS:
            app.add_typer(found, name=name)
        else:
            app.command(name)(found)

    shared = typer.Typer(add_completion=False)
    shared.command()(_shared_options)
    options = typer.main.get_command(shared).params
    root = typer.main.get_group(app)
    for _, command in walk(root):
        command.context_class = Run
        command.params += options
        # Typer takes a class for a command, but none for a parameter.
        for parameter in command.params:
            if isinstance(parameter, TyperArgument):
                parameter.__class__ = _Argument
            else:
                parameter.__class__ = _Option
    return root


def walk(command: Command, path: str = "bide") -> Iterator[tuple[str, Command]]:
    yield path, command
    if isinstance(command, TyperGroup):
        for name, child in command.commands.items():
            yield from walk(cast(Command, child), f"{path} {name}")


def _bide(run: Run, show_version: Annotated[bool, flag("Print the version.", "--version")] = False) -> None:
    """An AI agent that lives with you, and remembers what matters.

    With no command, chats with your presence, and raises one first if there is none. Piped input is one
    message a line.
    """
    if show_version:
        run.show({"version": version("bide")}, f"bide {version('bide')}")
        raise typer.Exit
    if run.invoked_subcommand is None:
        from bide.cli.commands.talk import chat

        chat(run)


def _keep(context: typer.Context, option: typer.CallbackParam, value: object) -> None:
    if value is not None and value is not False:
        context.meta[str(option.name)] = value


def _help(context: typer.Context, value: bool) -> None:
    if value:
        print(context.get_help())
        raise typer.Exit


def _shared_options(
    presence: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Which presence, if there are several.", callback=_keep, expose_value=False
        ),
    ] = None,
    json: Annotated[
        bool, typer.Option("--json", help="Print JSON.", callback=_keep, expose_value=False)
    ] = False,
    help: Annotated[
        bool,
        typer.Option("--help", "-h", help="Show this.", callback=_help, expose_value=False, is_eager=True),
    ] = False,
) -> None:
    """Lends its options to every command. Typer's own --help would load pydantic on every run."""


_BROKEN_PIPE = 141


def execute() -> int:
    _prepare_streams()
    try:
        status = build(sys.argv[1:]).main(prog_name="bide", standalone_mode=False)
        sys.stdout.flush()
    except BideError as error:
        complain(error)
        status = 1
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "bide")
        cause = error.format_message().replace("Value error, ", "")
        complain(
            BideError(cause if cause.endswith((".", "?", ")")) else f"{cause}.", f"See `{path} --help`.")
        )
        status = error.exit_code
    except typer.Abort:
        status = 130
    except OSError as error:
        # Python would try the unwritten output again on its way out, and print that failure too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _BROKEN_PIPE
        complain(BideError(f"{error.filename or 'Input or output failed'}: {error.strerror or error}."))
        status = 1
    return status or 0


def _prepare_streams() -> None:
    """Files and pipes get UTF-8 whatever the locale. A terminal gets what it can show."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")


# Three changes to Typer's parameters: a fast start, a check for UTF-8, and plainer help.
# Typer passes every value, even an absent one, through pydantic, whose import would add half again to a short
# command. Here only a value that needs converting goes that way.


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
