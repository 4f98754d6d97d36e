"""Opening the ONNX models that memory runs."""

import os
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bide.errors import DownloadFailed


class ModelDamaged(DownloadFailed):
    """A model's file is on this machine, but cannot be loaded."""

    @classmethod
    @contextmanager
    def blamed(cls, folder: Path, fix: str) -> Generator[None]:
        try:
            yield
        # Both onnxruntime and tokenizers raise classes that derive from Exception alone.
        except Exception as error:
            raise cls(f"A model's file in {folder} is damaged or missing.", fix) from error


def open_session(path: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    runtime: Any = onnxruntime
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    # The arena would keep for good what the longest text once needed.
    options.enable_cpu_mem_arena = False
    return runtime.InferenceSession(str(path), options)
