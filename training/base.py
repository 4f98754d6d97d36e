"""The pretrained model that the reader starts from, with its vocabulary cut down."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

REPO = "cross-encoder/nli-deberta-v3-xsmall"
REVISION = "a150876415327c80daeff35ca6f68f5ed8cf5c24"
PIECES = 36_000
_SPECIAL = 4


def weights() -> dict[str, torch.Tensor]:
    return load_file(hf_hub_download(REPO, "model.safetensors", revision=REVISION))


def write_tokenizer(folder: Path) -> list[int]:
    """Writes a lower-case tokenizer of the commonest pieces, and returns each one's row in the base model.

    A piece takes the row of its commonest spelling, so "lisbon" means to the reader what "Lisbon" did.
    """
    base = json.loads(Path(hf_hub_download(REPO, "tokenizer.json", revision=REVISION)).read_text("utf-8"))
    vocabulary = base["model"]["vocab"]
    spellings = defaultdict(list)
    for row, (piece, score) in enumerate(vocabulary):
        if score < 0:
            spellings[piece.lower()].append((score, row))
    scores = {piece: np.logaddexp.reduce([score for score, _ in found]) for piece, found in spellings.items()}
    # Every letter of the European scripts stays, so that a rare word can be spelled out.
    ranked = sorted(scores, key=lambda piece: (len(piece) > 1 or piece > "\u04ff", -scores[piece]))
    kept = ranked[: PIECES - _SPECIAL]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "NFKC"},
        "pre_tokenizer": base["pre_tokenizer"]["pretokenizers"][0],
        "model": base["model"]
        | {"vocab": vocabulary[:_SPECIAL] + [[piece, round(scores[piece], 2)] for piece in kept]},
    }
    text = json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":"))
    (folder / "tokenizer.json").write_text(text, "utf-8")
    return [*range(_SPECIAL), *(max(spellings[piece])[1] for piece in kept)]
