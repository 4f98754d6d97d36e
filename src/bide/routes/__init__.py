"""The models that a presence runs on."""
