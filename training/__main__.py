"""Fits the embedded compactor's networks, and writes their weights into the package."""

from dataclasses import replace
from pathlib import Path

from benchmarks.replay import arguments
from bide.memory.embedded import worth
from bide.memory.embedded.bounds import may_change, may_repeat
from bide.memory.embedded.evidence import VERDICTS, features
from bide.memory.embedded.meaning import Meaning, shared_meaning
from training import examples, fitting

# Each example is also shown without its embeddings, so that one network serves when MiniLM cannot be had.
_WORDS_ALONE = 0.4


def fit_pairs(labelled):
    rows, labels, weights = [], [], []
    for pair, verdict, weight in labelled:
        if pair.related and (may_change(pair) or may_repeat(pair)):
            for shown, share in ((pair, 1), (replace(pair, meaning=None), _WORDS_ALONE)):
                rows.append(list(features(shown).values()))
                labels.append(VERDICTS.index(verdict))
                weights.append(weight * share)
    return fitting.fit(rows, labels, weights, units=32, decay=2e-3, steps=1200, members=8)


def fit_worth(folder: Path, meaning: Meaning):
    rows, labels, weights = [], [], []
    for claim, worthy, weight in examples.labelled_claims(folder):
        for shown, share in ((meaning, 1), (None, _WORDS_ALONE)):
            rows.append(worth.features(claim, shown))
            labels.append(int(worthy))
            weights.append(weight * share)
    return fitting.fit(rows, labels, weights, units=0, decay=3e-4, steps=1500)


def main() -> None:
    folder = arguments(__doc__).parse_args().data
    meaning = shared_meaning()
    if meaning is None:
        raise SystemExit("Training needs the embedding model. Check the network and try again.")
    pairs = [
        *examples.labelled_pairs(examples.written_pairs(), meaning),
        *examples.chat_pairs(folder, meaning),
        *examples.talk_pairs(folder, meaning),
    ]
    fitting.save(fit_pairs(pairs), "pairs")
    fitting.save(fit_worth(folder, meaning), "worth")


if __name__ == "__main__":
    main()
