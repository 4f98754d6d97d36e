"""Gets the GGUF file for a local route: from the disk, from the hub, or by converting SmolLM2's weights."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from bide.downloads import Progress, cached, cached_files, discard, fetch, list_files, make_room
from bide.errors import DownloadFailed, RouteFailed
from bide.settings import Home

PREFERRED = "Qwen/Qwen3-4B-GGUF"
PREFERRED_FILE = "Qwen3-4B-Q4_K_M.gguf"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
FALLBACK_NOTICE = (
    "Qwen3-4B could not be downloaded, so the local model is the weaker SmolLM2-1.7B. "
    f"Try again with `bide route set local:{PREFERRED}`."
)

_CONVERTIBLE = re.compile(r"HuggingFaceTB/SmolLM2-[\w.]+-Instruct")
_QUANTISATIONS = ("q4_k_m", "q4_k_s", "q4_0", "q5_k_m", "q6_k", "q8_0", "")
# Vision projectors, and models split over several files.
_NOT_A_WHOLE_MODEL = re.compile(r"mmproj|-\d{5}-of-\d{5}")


@dataclass(frozen=True)
class Weights:
    path: Path
    notice: str | None = None


def obtain(source: str, on_progress: Progress) -> Weights:
    """`source` is empty for the default, an absolute path, or `owner/name[:QUANTISATION]`."""
    if not source:
        return _default(on_progress)
    if Path(source).is_absolute():
        return Weights(_own_file(Path(source)))
    repo, _, quantisation = source.partition(":")
    if _CONVERTIBLE.fullmatch(repo):
        return Weights(_converted(repo, quantisation.upper() or "Q8_0", on_progress))
    filename = pick(cached_files(repo), quantisation) or pick(list_files(repo), quantisation)
    if not filename:
        raise RouteFailed(
            f"{source} has no such model in a single GGUF file.",
            f"Name a repository of GGUF files, as in local:{PREFERRED}.",
        )
    return Weights(fetch(repo, filename, on_progress))


def pick(filenames: list[str], quantisation: str) -> str | None:
    """The file of the quantisation asked for, or else of the one that best suits a CPU."""
    models = [name for name in filenames if name.endswith(".gguf") and not _NOT_A_WHOLE_MODEL.search(name)]
    wanted = [quantisation.lower()] if quantisation else _QUANTISATIONS
    return next((name for mark in wanted for name in sorted(models, key=len) if mark in name.lower()), None)


def _default(on_progress: Progress) -> Weights:
    if found := cached(PREFERRED, PREFERRED_FILE):
        return Weights(found)
    if (fallback := _converted_path(FALLBACK, "Q8_0")).exists():
        return Weights(fallback, FALLBACK_NOTICE)
    try:
        return Weights(fetch(PREFERRED, PREFERRED_FILE, on_progress))
    except DownloadFailed as first:
        try:
            # Fetched ahead, so that a machine with no network is not promised a fallback.
            fetch(FALLBACK, "config.json")
        except DownloadFailed:
            raise first from first.__cause__
    on_progress("Qwen3-4B could not be downloaded: falling back to SmolLM2-1.7B", 0, 0)
    return Weights(_converted(FALLBACK, "Q8_0", on_progress), FALLBACK_NOTICE)


def _own_file(path: Path) -> Path:
    fix = "Give the path of a .gguf model, as in local:/models/model.gguf."
    try:
        if not path.is_file():
            raise RouteFailed(f"There is no file at {path}.", fix)
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise RouteFailed(f"{path} is not a GGUF file.", fix)
    except OSError as error:
        raise RouteFailed(f"{path} cannot be read: {error.strerror}.", fix) from None
    return path


def _converted_path(repo: str, quantisation: str) -> Path:
    return Home.from_environment().models / "bide" / f"{repo.partition('/')[2]}-{quantisation}.gguf"


def _converted(repo: str, quantisation: str, on_progress: Progress) -> Path:
    target = _converted_path(repo, quantisation)
    if target.exists():
        return target
    if quantisation not in ("Q4_0", "Q5_0", "Q8_0"):
        raise RouteFailed(f"{repo} cannot be converted to {quantisation}.", "Use Q4_0, Q5_0 or Q8_0.")
    *small, large = SOURCES
    sources = {name: fetch(repo, name) for name in small}
    sources[large] = fetch(repo, large, on_progress)
    label = f"Converting {repo}"
    try:
        make_room(int(sources[large].stat().st_size * 0.55), target.name)
        target.parent.mkdir(exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                convert(sources, target, Kind[quantisation], partial(on_progress, label))
    except OSError as error:
        cause = f"{target} could not be written: {error.strerror or 'the disk is full'}."
        raise DownloadFailed(cause, "Free some space, or set HF_HOME to another folder.") from None
    except (ValueError, KeyError) as error:
        fix = f"Delete {sources[large].parents[2]} to download it afresh."
        raise DownloadFailed(f"The files of {repo} are damaged ({error}).", fix) from None
    discard(repo)
    return target


SOURCES = ("config.json", "tokenizer.json", "model.safetensors")
Kind = gguf.GGMLQuantizationType


def convert(
    sources: Mapping[str, Path], target: Path, kind: Kind, on_progress: Callable[[int, int], object]
) -> None:
    """`target` appears whole or not at all. Two conversions to one target must not run at once."""
    config = json.loads(sources["config.json"].read_bytes())
    partial = target.with_suffix(".partial")
    writer: Any = gguf.GGUFWriter(partial, "llama")
    try:
        _describe(writer, config)
        _add_vocabulary(writer, config, json.loads(sources["tokenizer.json"].read_bytes()))
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
        for source, weights in _tensors(sources["model.safetensors"], on_progress):
            name = names.get_name(source, try_suffixes=(".weight",))
            if name is None:
                raise ValueError(f"unknown tensor {source}")
            if heads := {"attn_q": "num_attention_heads", "attn_k": "num_key_value_heads"}.get(
                name.split(".")[-2]
            ):
                weights = _interleaved(weights, config[heads])
            # The embeddings double as the output layer, where rounding costs the most.
            stored = Kind.F32 if weights.ndim == 1 else Kind.Q8_0 if name == "token_embd.weight" else kind
            writer.add_tensor(name, gguf.quantize(weights, stored), raw_dtype=stored)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _describe(writer: Any, config: Mapping[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))


def _add_vocabulary(writer: Any, config: Mapping[str, Any], tokenizer: Mapping[str, Any]) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in control else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _tensors(
    path: Path, on_progress: Callable[[int, int], object]
) -> Iterator[tuple[str, NDArray[np.float32]]]:
    with path.open("rb") as file:
        header = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), 10_000_000)))
        header.pop("__metadata__", None)
        start, done = file.tell(), 0
        for name, entry in header.items():
            if entry["dtype"] != "BF16":
                raise ValueError(f"{name} is not bfloat16")
            first, last = entry["data_offsets"]
            file.seek(start + first)
            # A bfloat16 is the upper half of a float32.
            bits = np.frombuffer(file.read(last - first), "<u2").astype(np.uint32)
            bits <<= 16
            yield name, bits.view(np.float32).reshape(entry["shape"])
            done += last - first
            on_progress(done, path.stat().st_size - start)


def _interleaved(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates a head's two halves against each other, and llama.cpp its neighbouring rows."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
