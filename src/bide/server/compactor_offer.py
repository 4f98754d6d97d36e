"""What an owner is told before they let a provider's small model read their messages."""

from decimal import Decimal

from bide.providers import Provider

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
