"""The one loop (listen, think, act, remember), what it stores, and the engine that orders it."""
