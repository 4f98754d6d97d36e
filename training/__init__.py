"""Fits the embedded compactor's two networks. See docs/compactor.md."""
