"""What is published about a hosted model: its price and its context window."""

from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


class Tokens(NamedTuple):
    input: int
    # Reasoning included.
    output: int
    # The parts of the input that were read from the provider's cache, which is cheaper, and written to it, dearer.
    cache_read: int = 0
    cache_written: int = 0


@cache
def _listing(model_id: str, base_url: str) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price  # Slow to import, and most commands price nothing.

    # An unknown address is often a proxy, so the model's maker's price is the next best.
    for address in (base_url, None):
        with suppress(LookupError):
            return calc_price(Usage(input_tokens=1), model_id, provider_api_url=address)
    return None


def published_cost(model_id: str, base_url: str, tokens: Tokens) -> float | None:
    if not (listing := _listing(model_id, base_url)):
        return None
    from genai_prices import Usage

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_written,
    )
    return float(listing.model.calc_price(usage, listing.provider).total_price)


def published_window(model_id: str, base_url: str) -> int | None:
    listing = _listing(model_id, base_url)
    return listing.model.context_window if listing else None
