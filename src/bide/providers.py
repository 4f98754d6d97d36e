"""The model providers that a route can name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    name: str
    label: str
    url: str
    key_variables: tuple[str, ...]
    """Where people keep its key, to be offered to the owner. Empty if it needs none."""
    default_model: str
    small_model: str
    """A fast, cheap route for automations and the compactor. Both models are whole `provider:name` routes."""


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "anthropic",
            "Anthropic",
            "https://api.anthropic.com",
            ("ANTHROPIC_API_KEY",),
            "anthropic:claude-sonnet-5-5",
            "anthropic:claude-haiku-5-5",
        ),
        Provider(
            "openai",
            "OpenAI",
            "https://api.openai.com/v1",
            ("OPENAI_API_KEY",),
            "openai:gpt-6.2-sol",
            "openai:gpt-6-luna",
        ),
        Provider(
            "google",
            "Google",
            "https://generativelanguage.googleapis.com",
            ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
            "google:gemini-3.8-flash",
            "google:gemini-3.5-flash-lite",
        ),
        Provider(
            "openrouter",
            "OpenRouter",
            "https://openrouter.ai/api/v1",
            ("OPENROUTER_API_KEY",),
            "openrouter:anthropic/claude-sonnet-5.5",
            "openrouter:anthropic/claude-haiku-5.5",
        ),
        Provider("ollama", "Ollama", "http://127.0.0.1:11434/v1", (), "ollama:qwen3:8b", "ollama:qwen3:4b"),
    )
}

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
