"""Turns examples into batches, and fits the network to them."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from bide.memory.embedded.encoding import MOST_PIECES, Before, Encoder, Kind, Mark, Relation, Word, fitting
from training.examples import Message, Pair, Passage
from training.network import Network

RATE, HEAD_RATE = 1.8e-4, 1.5e-3
_BATCH_PIECES = 800
_WARM_UP, _COOL_DOWN = 0.02, 0.75
_LEAST_SHARE = 0.3
_MOST_FROZEN = 6
_WORDS_OF_A_PAIR = 0.2
"""The words of a pair are labelled too, since that costs nothing, but they count for less."""


class Labelled(NamedTuple):
    """One input. A row of `kinds` or `relations` is true for each label that would be right."""

    name: str
    pieces: Tensor
    parts: Tensor
    kinds: Tensor
    kind_weights: Tensor
    marks: Tensor
    mark_weights: Tensor
    relations: Tensor


def labelled(example: Message | Pair, encoder: Encoder) -> Labelled:
    if isinstance(example, Message):
        words = fitting(encoder.words(_joined(example.passages)), MOST_PIECES)
        made, sides = encoder.message(words, example.before or Before()), [(example.passages, words)]
        relations, weight = set(Relation), 1.0
    else:
        made = encoder.pair(_joined(example.statement), _joined(example.note))
        sides = [(side, encoder.side(_joined(side))) for side in (example.statement, example.note)]
        relations, weight = example.relations, _WORDS_OF_A_PAIR
    size, places = len(made.pieces), iter(made.places)
    kinds, kind_weights = np.ones((size, len(Kind)), bool), np.zeros(size, np.float32)
    marks, mark_weights = np.zeros((2, size, len(Mark)), np.float32)
    for passage, topics in (found for side in sides for found in _by_passage(*side)):
        at = [next(places) for _ in topics]
        if passage.kinds:
            kinds[at], kind_weights[at] = [kind in passage.kinds for kind in Kind], weight / len(at)
        if passage.tagged:
            marks[at] = [[False, topic, passage.asked, passage.leans, passage.foreign] for topic in topics]
            marks[at[0], Mark.STARTS] = 1
            mark_weights[at] = weight * np.array([0.5, 0.15, *[1 / len(at)] * 3])
    arrays = made.pieces, made.parts, kinds, kind_weights, marks, mark_weights
    return Labelled(
        _name(example), *map(torch.tensor, arrays), torch.tensor([one in relations for one in Relation])
    )


def _joined(passages: Sequence[Passage]) -> str:
    return "".join(passage.text for passage in passages)


def _by_passage(passages: Sequence[Passage], words: list[Word]) -> Iterator[tuple[Passage, list[bool]]]:
    """Each passage that has words, with whether each of its words is starred."""
    starred = [bool(n % 2) for p in passages for n, run in enumerate(p.starred.split("*")) for _ in run]
    start = 0
    for passage in passages:
        end = start + len(passage.text)
        if topics := [any(starred[word.start : word.end]) for word in words if start <= word.start < end]:
            yield passage, topics
        start = end


def batches(examples: Iterable[Labelled], chance: Random) -> list[list[Labelled]]:
    """Inputs of about one length go together, so that little is padding."""
    made: list[list[Labelled]] = [[]]
    for example in sorted(examples, key=lambda one: len(one.pieces) + 3 * chance.random()):
        if (len(made[-1]) + 1) * len(example.pieces) > _BATCH_PIECES:
            made.append([])
        made[-1].append(example)
    chance.shuffle(made)
    return made


class Fitting:
    def __init__(self, network: Network, epochs: int, chance: Random) -> None:
        self._network, self._epochs, self._chance = network.train(), epochs, chance
        new = [*network.words.parameters(), *network.pairs.parameters(), *network.parts.parameters()]
        old = [one for one in network.parameters() if all(one is not other for other in new)]
        self._optimiser = torch.optim.AdamW([{"params": old}, {"params": new}], fused=True)
        self._last_losses: dict[str, float] = {}

    def epoch(self, number: int, examples: Iterable[Message | Pair], encoder: Encoder) -> None:
        """Most of what the network got right last time is left out, which halves the later epochs."""
        self._network.freeze(min(3 * number, _MOST_FROZEN))
        wanted = (one for one in examples if self._chance.random() < self._share(_name(one)))
        steps = batches((labelled(example, encoder) for example in wanted), self._chance)
        totals = torch.zeros(3)
        for step, batch in enumerate(steps, 1):
            self._set_rates((number + (step - 0.5) / len(steps)) / self._epochs)
            losses = _losses(self._network, batch)
            (losses.sum() / 32).backward()
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
            self._optimiser.step()
            self._optimiser.zero_grad()
            self._last_losses.update(zip((one.name for one in batch), losses.sum(0).tolist(), strict=True))
            totals += losses.detach().mean(1) / 50
            if step % 50 == 0:
                shown = "kinds {:.3f}, marks {:.3f}, relations {:.3f}".format(*totals.tolist())
                print(f"Epoch {number + 1}, step {step} of {len(steps)}: {shown}", flush=True)
                totals.zero_()

    def _share(self, name: str) -> float:
        return _LEAST_SHARE + self._last_losses.get(name, 1)

    def _set_rates(self, done: float) -> None:
        share = min(done / _WARM_UP, 1, (1 - done) / _COOL_DOWN)
        for group, rate in zip(self._optimiser.param_groups, (RATE, HEAD_RATE), strict=True):
            group["lr"] = share * rate


def _name(example: Message | Pair) -> str:
    """The same however it was typed."""
    passages = example.passages if isinstance(example, Message) else example.statement + example.note
    return "".join(filter(str.isalnum, _joined(passages)))


def _losses(network: Network, batch: list[Labelled]) -> Tensor:
    """For each input, the loss of its kinds, its marks and its relation."""
    columns = zip(*(one[1:] for one in batch), strict=True)
    given = Labelled("", *(pad_sequence(list(column), batch_first=True) for column in columns))
    with torch.autocast("cpu", enabled=torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        words, relations = network(given.pieces, given.parts)
    kinds, marks = words.float().split([len(Kind), len(Mark)], 2)
    marked = functional.binary_cross_entropy_with_logits(
        marks, given.marks, given.mark_weights, reduction="none"
    )
    kinds = _surprise(kinds, given.kinds) * given.kind_weights
    return torch.stack(
        [kinds.sum(1), marked.sum((1, 2)), 1.5 * _surprise(relations.float(), given.relations)]
    )


def _surprise(logits: Tensor, right: Tensor) -> Tensor:
    """Cross-entropy, where any of several labels may be right."""
    return logits.logsumexp(-1) - logits.masked_fill(~right, -1e4).logsumexp(-1)
