"""What a call is charged: before it is sent, when it is cut off, and when the provider has counted."""

import re
from dataclasses import replace

from orchestration.models.catalog import Model
from orchestration.models.ledger import Charge
from orchestration.models.prices import Tokens
from orchestration.text.size import most_tokens

# What gpt-4o-mini bills for the largest image that is sent, which is the most that we know of.
WORST_IMAGE_TOKENS = 26_000
_IMAGE = re.compile(rb'"url":"data:image/jpeg;base64,[^"]*"')


def worst(model: Model, request: bytes, output_limit: int) -> Charge:
    # No token is shorter than a byte, so the request's size bounds its tokens in any language.
    text, images = _IMAGE.subn(b"", request)
    return at_most(model, len(text) + images * WORST_IMAGE_TOKENS, output_limit)


def cut_off(model: Model, request: bytes, output_limit: int) -> Charge:
    """This one stays on the bill, so it is worth a closer count. A provider may write on after we have left."""
    text, images = _IMAGE.subn(b"", request)
    return at_most(model, most_tokens(text.decode()) + images * WORST_IMAGE_TOKENS, output_limit)


def at_most(model: Model, input_tokens: int, output_tokens: int) -> Charge:
    return Charge(input_tokens, output_tokens, model.highest_cost(input_tokens, output_tokens))


def real(model: Model, tokens: Tokens) -> Charge:
    return Charge(tokens.input, tokens.output, model.cost(tokens))


def by_batch(model: Model, charge: Charge) -> Charge:
    return replace(charge, cost=charge.cost and charge.cost * (model.batch_share or 1))
