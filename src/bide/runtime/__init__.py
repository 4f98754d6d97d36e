"""The one place where a daemon is wired together, started and stopped."""

from bide.runtime.runtime import Runtime

__all__ = ["Runtime"]
