"""Thin wrappers that show the systems below to a model."""
