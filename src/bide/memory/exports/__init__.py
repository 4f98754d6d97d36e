"""Writes memory out, in bide's own format or in another tool's."""

from bide.memory.exports.writing import SUFFIXES, export_to

__all__ = ["SUFFIXES", "export_to"]
