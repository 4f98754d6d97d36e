"""Sending messages on to the owner's phone or chat service."""
