"""The reader's network: DeBERTa's layers, with a head for words and a head for pairs.

It is written out here because the library's version projects 512 positions in each layer on every call, which
is most of the work for a short text. This one keeps a small table of projected positions in each layer.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bide.memory.embedded.encoding import Kind, Mark, Part, Relation

WIDTH, HEADS, LAYERS = 384, 6, 12
REACH = 24
"""Pieces that are further apart than this all count as equally far."""
_HEAD = WIDTH // HEADS
_DROPOUT = 0.1
_BASE_REACH = 256
# The base model's classes are contradiction, entailment and neutral. Each relation starts as one of them.
_NEAREST_CLASS = [1, 1, 0, 0, 2, 2]


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    made = nn.Linear(weight.shape[1], weight.shape[0])
    made.load_state_dict({"weight": weight, "bias": bias})
    return made


def _dense(base: dict[str, Tensor], *names: str) -> nn.Linear:
    return _linear(*(torch.cat([base[f"{name}.{part}"] for name in names]) for part in ("weight", "bias")))


def _norm(base: dict[str, Tensor], name: str) -> nn.LayerNorm:
    made = nn.LayerNorm(WIDTH, eps=1e-7)
    made.load_state_dict({part: base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias")})
    return made


class Layer(nn.Module):
    def __init__(self, base: dict[str, Tensor], name: str, positions: Tensor) -> None:
        super().__init__()
        self.project = _dense(base, *(f"{name}.attention.self.{p}_proj" for p in ("query", "key", "value")))
        self.mix = _dense(base, f"{name}.attention.output.dense")
        self.mixed = _norm(base, f"{name}.attention.output")
        self.widen = _dense(base, f"{name}.intermediate.dense")
        self.narrow = _dense(base, f"{name}.output.dense")
        self.narrowed = _norm(base, f"{name}.output")
        queries, keys, _ = self.project(positions).detach().view(-1, 3, HEADS, _HEAD).permute(1, 2, 3, 0)
        self.position_queries = nn.Parameter(queries.contiguous())
        self.position_keys = nn.Parameter(keys.contiguous())

    def forward(self, state: Tensor, distances: Tensor, padding: Tensor | None) -> Tensor:
        batch = state.shape[0]
        query, key, value = self.project(state).view(batch, -1, 3, HEADS, _HEAD).permute(2, 0, 3, 1, 4)
        scores = query @ key.transpose(2, 3) + (query @ self.position_keys).gather(3, distances)
        scores = scores + (key @ self.position_queries).gather(3, 2 * REACH - distances).transpose(2, 3)
        scores = scores * (3 * _HEAD) ** -0.5
        attention = (scores if padding is None else scores + padding).softmax(3)
        heard = (attention @ value).transpose(1, 2).reshape(batch, -1, WIDTH)
        state = self.mixed(state + self.mix(heard))
        thought = self.narrow(functional.gelu(self.widen(state)))
        return self.narrowed(state + functional.dropout(thought, _DROPOUT, self.training))


class Network(nn.Module):
    def __init__(self, base: dict[str, Tensor], rows: list[int]) -> None:
        super().__init__()
        # The word embeddings are not trained, so they are rounded from the start as they are shipped.
        embeddings = base["deberta.embeddings.word_embeddings.weight"][rows]
        scales = embeddings.abs().amax(1, keepdim=True) / 127
        self.register_buffer("embeddings", (embeddings / scales).round().to(torch.int8))
        self.register_buffer("scales", scales)
        self.parts = nn.Embedding.from_pretrained(torch.zeros(len(Part), WIDTH), freeze=False)
        self.embedded = _norm(base, "deberta.embeddings")
        positions = _norm(base, "deberta.encoder")(base["deberta.encoder.rel_embeddings.weight"])
        near = positions[_BASE_REACH - REACH : _BASE_REACH + REACH + 1]
        self.layers = nn.ModuleList(Layer(base, f"deberta.encoder.layer.{n}", near) for n in range(LAYERS))
        self.words = nn.Linear(WIDTH, len(Kind) + len(Mark))
        self.pool = _dense(base, "pooler.dense")
        assert len(_NEAREST_CLASS) == len(Relation)
        self.pairs = _linear(*(base[f"classifier.{p}"][_NEAREST_CLASS] / 2 for p in ("weight", "bias")))

    def freeze(self, layers: int) -> None:
        """Stops training the lowest layers and all below them, which makes a step cheaper."""
        for module in (self.parts, self.embedded, *self.layers[:layers]) if layers else ():
            module.requires_grad_(False)

    def forward(self, pieces: Tensor, parts: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of each piece's kind and marks, and those of the relation."""
        state = self.embedded(self.embeddings[pieces].float() * self.scales[pieces]) + self.parts(parts)
        state = functional.dropout(state, _DROPOUT, self.training)
        places = torch.arange(pieces.shape[1])
        distances = (places[:, None] - places).clamp(-REACH, REACH) + REACH
        distances = distances.expand(pieces.shape[0], HEADS, -1, -1)
        # The exported network reads one text at a time, so it has no padding to hide.
        padding = None if torch.onnx.is_in_onnx_export() else (pieces == 0)[:, None, None] * -1e4
        for layer in self.layers:
            state = layer(state, distances, padding)
        return self.words(state), self.pairs(functional.gelu(self.pool(state[:, 0])))
