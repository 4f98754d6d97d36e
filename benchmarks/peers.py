"""Times Mneno and mem0 for benchmarks.speed, which runs this in their own environment.

It reads its job from standard input, and writes the times to the file that the job names.
"""

import json
import sys
from functools import partial
from pathlib import Path


class MiniLM:
    """bide's embedder, as mem0 calls one."""

    def __init__(self, config):
        from bide.memory.embedder import Embedder

        self.config = config
        self._embedder = Embedder()

    def embed(self, text, memory_action=None):
        return self._embedder.embed([text])[0].tolist()

    def embed_batch(self, texts, memory_action=None):
        return self._embedder.embed(texts).tolist()


class NoModel:
    """mem0 makes a chat model even when it never calls one. A call to this one fails."""

    def __init__(self, config):
        self.config = config


def mneno_with(notes):
    from mneno import MemoryClient

    # Its conflict detection compares each new note with every other, which takes hours and is not measured.
    client = MemoryClient(auto_detect_conflicts=False)
    for note in notes:
        client.add(note)
    return client


def mem0_with(notes, folder):
    """In its default store: Qdrant within the process, on disk."""
    from mem0 import Memory
    from mem0.utils.factory import EmbedderFactory, LlmFactory

    EmbedderFactory.provider_to_class["huggingface"] = "__main__.MiniLM"
    LlmFactory.register_provider("openai", "__main__.NoModel")
    store = {"path": f"{folder}/qdrant", "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {}},
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": f"{folder}/history.db",
        }
    )
    for note in notes:
        memory.add(note, user_id="owner", infer=False)
    return memory


def main() -> None:
    job = json.load(sys.stdin)
    # bide and its libraries come last, so that the peers keep their own versions.
    sys.path += job["path"]
    from benchmarks.workload import milliseconds

    notes, queries = job["notes"], job["queries"]
    timed = partial(milliseconds, cpu=job["cpu"])
    times = {"Mneno search": timed(mneno_with(notes).search, queries[:5])}
    times["Mneno preview"] = timed(mneno_with(notes[: job["previewed"]]).preview_compaction, [None])
    memory = mem0_with(notes, job["folder"])

    def search(query):
        if not memory.search(query, filters={"user_id": "owner"})["results"]:
            raise AssertionError(f"mem0 found nothing for {query!r}.")

    times["mem0 search"] = timed(search, queries)
    memory.vector_store.client.close()
    Path(job["out"]).write_text(json.dumps(times))


if __name__ == "__main__":
    main()
