"""The daemon: its HTTP API, keys and scopes, event streams, and life."""
