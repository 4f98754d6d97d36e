"""Writes the network as ONNX, with weights of 8 bits."""

import io
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization.matmul_nbits_quantizer import DefaultWeightOnlyQuantConfig, MatMulNBitsQuantizer

from training.network import Network


def export(network: Network, path: Path) -> None:
    sample, exported = torch.ones(1, 9, dtype=torch.int64), io.BytesIO()
    torch.onnx.export(
        network.eval(),
        (sample, sample),
        exported,
        input_names=["pieces", "parts"],
        output_names=["words", "relations"],
        dynamic_axes={name: {1: "length"} for name in ("pieces", "parts", "words")},
        opset_version=20,
        dynamo=False,
    )
    # Rounding by blocks, since a few of DeBERTa's activations are large enough to spoil a scale for all.
    rounding = DefaultWeightOnlyQuantConfig(block_size=128, is_symmetric=True, accuracy_level=4, bits=8)
    quantizer = MatMulNBitsQuantizer(onnx.load_from_string(exported.getvalue()), bits=8, algo_config=rounding)
    quantizer.process()
    for node in (model := quantizer.model.model).graph.node:
        node.doc_string = ""
    path.write_bytes(model.SerializeToString())
