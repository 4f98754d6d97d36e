"""Compaction as pure functions of notes, a policy and a time. `Memory` applies what they decide."""
