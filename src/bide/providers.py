"""The model providers that a route can name, and what their small models cost as the compactor."""

from dataclasses import dataclass
from decimal import Decimal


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


TOKENS_IN, TOKENS_OUT = 1700, 100
"""For one message of a few sentences, with the instructions, the schema, 16 notes and 4 earlier turns."""


def compactor_offer(provider: Provider) -> str | None:
    """None for a provider that runs on the owner's machine."""
    if not provider.key_variables:
        return None
    price = _price_of_a_thousand(provider)
    cost = f"about {TOKENS_IN + TOKENS_OUT:,} tokens a message"
    if price is not None:
        cost += f", or ${price:.2f} for 1,000 messages at list prices"
    return (
        f"{provider.small_model} can take the notes for memory, in place of the free reader on this machine. "
        f"That sends {provider.label} every message, with the last turns and the nearest notes. "
        f"It costs {cost}, and more for long messages or if the model reasons."
    )


def _price_of_a_thousand(provider: Provider) -> Decimal | None:
    """In US dollars, from the list that genai-prices ships. Nothing is fetched."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=TOKENS_IN, output_tokens=TOKENS_OUT)
    try:
        price = calc_price(usage, provider.small_model.partition(":")[2], provider_id=provider.name)
    except LookupError:
        return None
    return price.total_price * 1000
