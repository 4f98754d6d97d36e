"""What the environment decides: where bide keeps its files."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from bide.errors import StorageFailed


@dataclass(frozen=True)
class Home:
    """The folder that holds one daemon's data."""

    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        chosen = os.environ.get("BIDE_HOME") or platformdirs.user_data_dir("bide", appauthor=False)
        return cls(Path(chosen).expanduser().absolute())

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.chmod(0o700)
        except OSError as error:
            raise StorageFailed(
                f"{self.path} cannot be bide's home: {error.strerror}.",
                "Set BIDE_HOME to a folder of your own on a disk with free space.",
            ) from error

    @property
    def database(self) -> str:
        return os.environ.get("BIDE_DATABASE_URL") or str(self.path / "bide.db")

    @property
    def engine_file(self) -> Path:
        return self.path / "engine.db"

    @property
    def lock_file(self) -> Path:
        """Locked by the daemon for as long as it lives."""
        return self.path / "daemon.lock"

    @property
    def address_file(self) -> Path:
        """`{"url", "pid"}`, written once the daemon listens. A daemon that was killed leaves it behind."""
        return self.path / "daemon.json"

    @property
    def log_file(self) -> Path:
        return self.path / "daemon.log"

    @property
    def operator_key_file(self) -> Path:
        return self.secrets / "operator.key"

    @property
    def route_keys(self) -> Path:
        return self.secrets / "routes"

    @property
    def secrets(self) -> Path:
        return self.path / "secrets"

    @property
    def spaces(self) -> Path:
        """Workers that share a database share this folder too."""
        return Path(os.environ.get("BIDE_SPACES") or self.path / "spaces").expanduser()

    @property
    def uploads(self) -> Path:
        return self.path / "uploads"

    @property
    def models(self) -> Path:
        """Downloaded models. Someone who has chosen a Hugging Face cache gets them there instead."""
        if cache := os.environ.get("HF_HUB_CACHE"):
            return Path(cache).expanduser()
        if hub_home := os.environ.get("HF_HOME"):
            return Path(hub_home).expanduser() / "hub"
        return self.path / "models"


def write_private(path: Path, text: str) -> None:
    """Replaces a file whole or not at all. Only its owner can read it."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise StorageFailed(
            f"{path} cannot be written: {error.strerror}.", "Free some space, or check its permissions."
        ) from error
