"""Model files from the Hugging Face hub."""

from pathlib import Path

from bide.errors import DownloadFailed
from bide.settings import Home


def cached(repo: str, filename: str) -> Path | None:
    """The file if it is on this machine already. Never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    for cache in (Home.from_environment().models, None):
        if isinstance(found := try_to_load_from_cache(repo, filename, cache_dir=cache), str):
            return Path(found)
    return None


def fetch(repo: str, filename: str) -> Path:
    """The file, downloaded if need be."""
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download  # pyright: ignore[reportUnknownVariableType]

    if found := cached(repo, filename):
        return found
    try:
        return Path(hf_hub_download(repo, filename, cache_dir=Home.from_environment().models))
    except (OSError, HTTPError) as error:
        raise DownloadFailed(
            f"Could not download {filename} from {repo}: {error}", "Check the network and try again."
        ) from error
