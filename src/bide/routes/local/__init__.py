"""The route that needs no key: llama.cpp in a child process."""
