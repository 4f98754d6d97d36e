"""What the environment decides: where bide keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs


@dataclass(frozen=True)
class Home:
    """The folder that holds one daemon's data."""

    path: Path

    @classmethod
    def from_environment(cls) -> "Home":
        chosen = os.environ.get("BIDE_HOME") or platformdirs.user_data_dir("bide", appauthor=False)
        return cls(Path(chosen).expanduser().absolute())

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)

    @property
    def models(self) -> Path:
        """Downloaded models. Someone who has chosen a Hugging Face cache gets them there instead."""
        if cache := os.environ.get("HF_HUB_CACHE"):
            return Path(cache).expanduser()
        if hub_home := os.environ.get("HF_HOME"):
            return Path(hub_home).expanduser() / "hub"
        return self.path / "models"
