"""Talking with a presence: on a terminal, or a line at a time through a pipe."""
