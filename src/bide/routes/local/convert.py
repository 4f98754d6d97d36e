"""Turns SmolLM2's published weights into a GGUF file, without torch."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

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
