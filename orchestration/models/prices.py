"""What is published about a hosted model: its price and its context window."""

from contextlib import suppress
from functools import cache

from genai_prices import Usage, calc_price
from genai_prices.types import PriceCalculation


@cache
def _listing(model_id: str, base_url: str) -> PriceCalculation | None:
    # An unknown address is often a proxy, so the model's maker's price is the next best.
    for address in (base_url, None):
        with suppress(LookupError):
            return calc_price(Usage(input_tokens=1), model_id, provider_api_url=address)
    return None


def published_cost(model_id: str, base_url: str, input_tokens: int, output_tokens: int) -> float | None:
    if not (listing := _listing(model_id, base_url)):
        return None
    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    return float(listing.model.calc_price(usage, listing.provider).total_price)


def published_window(model_id: str, base_url: str) -> int | None:
    listing = _listing(model_id, base_url)
    return listing.model.context_window if listing else None
