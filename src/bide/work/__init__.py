"""Durable work: the queues, the workers that take from them, and the events that they publish."""
