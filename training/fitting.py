"""Turns examples into batches, and fits the network to them."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from bide.memory.embedded.encoding import MOST_PIECES, Before, Encoder, Kind, Mark, Relation, Word, fitting
from training.examples import Message, Pair, Passage
from training.network import Network

RATE, HEAD_RATE = 1.2e-4, 1e-3
_BATCH_PIECES = 800
_WARM_UP = 0.05
_WORDS_OF_A_PAIR = 0.25
"""The words of a pair are labelled too, since that costs nothing, but they count for less."""


@dataclass
class Labelled:
    """One input. A row of `kinds` or `relations` is true for each label that would be right."""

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
            mark_weights[at] = weight * np.array([0.3, 0.15, *[1 / len(at)] * 3])
    arrays = made.pieces, made.parts, kinds, kind_weights, marks, mark_weights
    return Labelled(*map(torch.tensor, arrays), torch.tensor([one in relations for one in Relation]))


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


def fit(network: Network, steps: Sequence[list[Labelled]]) -> Iterator[int]:
    """Yields the number of each step when it is done."""
    new = [*network.words.parameters(), *network.pairs.parameters(), *network.parts.parameters()]
    old = [one for one in network.parameters() if all(one is not other for other in new)]
    optimiser = torch.optim.AdamW([{"params": old}, {"params": new, "lr": HEAD_RATE}], RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * len(steps)), 1 - step / len(steps))
    )
    started, losses = time.monotonic(), []
    for step, batch in enumerate(steps, 1):
        parts = _losses(network.train(), batch)
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(parts.detach())
        if step % 50 == 0:
            kinds, marks, relations = torch.stack(losses[-50:]).mean(0).tolist()
            minutes = math.ceil((time.monotonic() - started) / step * (len(steps) - step) / 60)
            print(
                f"{minutes} min to go: kinds {kinds:.3f}, marks {marks:.3f}, relations {relations:.3f}",
                flush=True,
            )
        yield step


def _losses(network: Network, batch: list[Labelled]) -> Tensor:
    given = Labelled(
        *(
            pad_sequence(list(part), batch_first=True)
            for part in zip(*(vars(one).values() for one in batch), strict=True)
        )
    )
    with torch.autocast("cpu", enabled=torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        words, relations = network(given.pieces, given.parts)
    kinds, marks = words.float().split([len(Kind), len(Mark)], 2)
    marked = functional.binary_cross_entropy_with_logits(
        marks, given.marks, given.mark_weights, reduction="sum"
    )
    kinds = (_surprise(kinds, given.kinds) * given.kind_weights).sum()
    return torch.stack([kinds, marked, 1.5 * _surprise(relations.float(), given.relations).sum()]) / 32


def _surprise(logits: Tensor, right: Tensor) -> Tensor:
    """Cross-entropy, where any of several labels may be right."""
    return logits.logsumexp(-1) - logits.masked_fill(~right, -1e4).logsumexp(-1)
