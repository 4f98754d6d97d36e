"""The file that has the system start a home's daemon: a systemd user unit, or a launchd agent on macOS."""

import getpass
import hashlib
import os
import plistlib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs

from bide.settings import Home

_LINGERING = Path("/var/lib/systemd/linger")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"})


class Systemd:
    kind = "systemd"

    def __init__(self, home: Home) -> None:
        self.name = f"{_name(home)}.service"
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.file = config / "systemd" / "user" / self.name
        self._link = self.file.parent / "default.target.wants" / self.name
        control = ["systemctl", "--user"]
        self.reach = [*control, "show", "--property=Version"]
        self.enable = [[*control, "daemon-reload"], [*control, "enable", self.name]]
        self.start = [*control, "restart", self.name]
        self.disable = [*control, "disable", "--now", self.name]
        self.ask_running = [*control, "is-active", self.name]
        self.running_sign = "active"

    @property
    def enabled(self) -> bool:
        return self._link.exists()

    @property
    def needs_login(self) -> bool:
        return not (_LINGERING / getpass.getuser()).exists()

    def remove(self) -> None:
        self._link.unlink(missing_ok=True)
        self.file.unlink()

    def text(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        # Variables are expanded in a command's arguments, but not in the program's path.
        words = [command[0], *(argument.replace("$", "$$") for argument in command[1:])]
        lines = [
            "[Unit]",
            "Description=bide daemon",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_quoted, words))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in sorted(environment.items())),
            "Restart=on-failure",
            "RestartSec=30",
            # The daemon ends its own children, and outlives a command that runs out of memory.
            "KillMode=mixed",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "".join(f"{line}\n" for line in lines)


class Launchd:
    kind = "launchd"
    needs_login = True

    def __init__(self, home: Home) -> None:
        self.name = f"local.{_name(home)}"
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"
        self._errors = home.path / "daemon.stderr"
        domain = f"gui/{os.getuid()}"
        self.reach = ["launchctl", "print", domain]
        self.enable = [["launchctl", "enable", f"{domain}/{self.name}"]]
        self.start = ["launchctl", "bootstrap", domain, str(self.file)]
        self.disable = ["launchctl", "bootout", f"{domain}/{self.name}"]
        self.ask_running = ["launchctl", "print", f"{domain}/{self.name}"]
        self.running_sign = "state = running"

    @property
    def enabled(self) -> bool:
        return self.file.exists()

    def remove(self) -> None:
        self.file.unlink()

    def text(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        agent = {
            "Label": self.name,
            "ProgramArguments": [*command],
            "EnvironmentVariables": {**environment},
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 30,
            "StandardErrorPath": str(self._errors),
        }
        return plistlib.dumps(agent).decode()


Service = Systemd | Launchd


def service_for(home: Home) -> Service:
    return Launchd(home) if sys.platform == "darwin" else Systemd(home)


def starts_at_boot(home: Home) -> bool:
    """Or at the next login. BIDE_SUPERVISED says that something else does, such as a container's runtime."""
    return bool(os.environ.get("BIDE_SUPERVISED")) or service_for(home).enabled


def _name(home: Home) -> str:
    """Each home has a service of its own."""
    path = home.path.resolve()
    if path == Path(platformdirs.user_data_dir("bide", appauthor=False)).resolve():
        return "bide"
    return f"bide-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"


def _quoted(word: str) -> str:
    return f'"{word.translate(_ESCAPES)}"'
