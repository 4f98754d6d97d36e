"""Trains the reader from fixed seeds: `make train DATA=FOLDER`."""

import argparse
from pathlib import Path
from random import Random

import torch

from bide.memory.embedded.encoding import FOLDER, Encoder
from training import base, examples, public
from training.export import export
from training.fitting import batches, fit, labelled
from training.mixing import Mixer
from training.network import Network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the public sets: see docs/quality.md")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--to", type=Path, default=FOLDER, help="where the reader is written")
    given = parser.parse_args()
    torch.manual_seed(0)
    chance = Random(0)

    network = Network(base.weights(), base.write_tokenizer(given.to))
    encoder = Encoder(given.to)
    mixer = Mixer(list(examples.messages()), list(examples.pairs()), chance)
    steps = []
    for _ in range(given.epochs):
        epoch = [*mixer.epoch(), *public.messages(given.data, chance), *public.pairs(given.data, chance)]
        steps += batches((labelled(example, encoder) for example in epoch), chance)
    for _ in fit(network, steps):
        pass
    export(network, given.to / "reader.onnx")


if __name__ == "__main__":
    main()
