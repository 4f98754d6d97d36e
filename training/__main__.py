"""Trains the reader from fixed seeds: `make train DATA=FOLDER`."""

import argparse
from pathlib import Path
from random import Random

import torch

from bide.memory.embedded.encoding import FOLDER, Encoder
from training import base, examples, public
from training.export import export
from training.fitting import Fitting
from training.mixing import Mixer
from training.network import Network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the public sets: see docs/quality.md")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--to", type=Path, default=FOLDER, help="where the reader is written")
    given = parser.parse_args()
    torch.manual_seed(0)
    chance = Random(0)

    network = Network(base.weights(), base.write_tokenizer(given.to))
    encoder = Encoder(given.to)
    fitting = Fitting(network, given.epochs, chance)
    for number in range(given.epochs):
        # The hard cases come in the last epochs, where they are not learned by heart.
        late = number >= given.epochs - 2
        mixer = Mixer([*examples.messages(late)], [*examples.pairs(late)], chance)
        epoch = [*mixer.epoch(), *public.messages(given.data, chance), *public.pairs(given.data, chance)]
        fitting.epoch(number, epoch, encoder)
    export(network, given.to / "reader.onnx")


if __name__ == "__main__":
    main()
