"""What this worker has done since it started, for Prometheus. No label names a presence."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.turn_seconds = Histogram(
            "bide_turn_seconds",
            "From storing a stimulus to storing how it ended",
            ["kind", "status"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self.tokens = Counter(
            "bide_tokens",
            "Tokens sent to models and received",
            ["purpose", "direction"],
            registry=self.registry,
        )
