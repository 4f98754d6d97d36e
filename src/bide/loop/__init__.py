"""One turn of the conversation: listen, think, act and remember. Start with `turn.py`."""
