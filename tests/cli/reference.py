"""Writes docs/commands.md from the commands' own help: `python tests/cli/reference.py`."""

from pathlib import Path

from bide.cli.app import build, walk
from bide.cli.chat.slash import HELP

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """\
# Commands

<!-- Generated from --help. To change it, edit the command and run: python tests/cli/reference.py -->

Every command takes `--presence NAME`, `--json` and `--help`, before or after its name. JSON has the shape
that the HTTP API gives. A group's name by itself, such as `bide memory`, runs its first command.

A command starts the daemon in the background when it needs one; `status`, `stop` and `doctor` never do. That
daemon inherits only the variables that concern paths, locale, proxies, certificates, databases and model
downloads, and no provider's key. Commands that destroy or pay need `--yes` where there is no terminal, and so
does replacing a file. What is piped in is never read as an answer.

| Variable | Sets |
|---|---|
| `BIDE_HOME` | The folder that holds everything |
| `BIDE_PRESENCE` | The presence, where `--presence` is not given |
| `BIDE_URL`, `BIDE_TOKEN` | A daemon elsewhere, and the key for it |
| `BIDE_DATABASE_URL` | A PostgreSQL database, for the daemon that is started next |
| `NO_COLOR` | No colour |

| Exit status | Means |
|---|---|
| 1 | An error, which is on standard error with its fix; or you answered no |
| 2 | The command was mistyped |
| 3 | `bide status`: the daemon is not running |
| 130 | Ctrl-C |

In the chat:

| Type | For |
|---|---|
"""


def reference():
    sections = [OPENING + "".join(f"| `{typed}` | {does} |\n" for typed, does in HELP.items())]
    for path, command in walk(build()):
        if path != "bide":
            command.params = [option for option in command.params if option.expose_value]
        context = command.context_class(command, info_name=path, terminal_width=100, help_option_names=[])
        level = "###" if path.count(" ") == 2 else "##"
        sections.append(f"{level} {path}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
