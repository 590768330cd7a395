"""From a provider's error to its real cause, in plain words. A status alone does not tell it."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from orchestration.models.catalog import Model
from orchestration.models.errors import ProviderError, RateLimited, RequestRefused
from orchestration.text import words

_NO_CREDIT = re.compile(r"insufficient_quota|credit.balance|insufficient (?:balance|credit)|billing_hard_limit")
_BAD_KEY = re.compile(
    r"(?:invalid|incorrect|valid|expired).{0,12}api.?key|api.?key.{0,12}(?:invalid|not valid|expired)"
)
_FILTERED = re.compile(r"content.(?:filter|management|policy|exists risk)|moderation|flagged|data_inspection_failed")
# Groq's codes for a model that did write, but not in the form asked for.
_MISWRITTEN = re.compile("tool_use_failed|json_validate_failed")
_LABELS = {"rate_limit": 429, "invalid_request": 400, "context_length": 400, "tool_use_failed": 400}
# A shorter one is a placeholder, and may be a part of any word.
SHORTEST_KEY = 8


def who(model: Model) -> str:
    return f"{model.id} at {urlsplit(model.base_url).hostname}" if model.base_url else "The embedded model"


def explain(model: Model, status: int, error: object, headers: Mapping[str, str]) -> ProviderError:
    """`error` is the body of the response, or the error in it. Under HTTP 200 the error's own code counts."""
    message, labels, code = _read(error)
    complaint, name = f"{message} {labels}".lower(), who(model)
    if status == 200:
        status = code or next((meant for label, meant in _LABELS.items() if label in complaint), 500)
    if model.key and len(model.key) >= SHORTEST_KEY:
        message = message.replace(model.key, "…")
    quoted = words.clip(words.clean(message), 300)
    says = f" It says: “{quoted}”" if quoted and not quoted.startswith("<") else ""
    if status == 402 or _NO_CREDIT.search(complaint):
        return ProviderError(f"{name} says that the account is out of credit. Top it up with the provider.{says}")
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(complaint)):
        # Words about the key are left out, since they often hold a part of it.
        says = "" if re.search("key|token", complaint) else says
        fix = f"Check {model.key_variable}." if model.key_variable else "Give it a key with `api_key_env`."
        return ProviderError(f"{name} did not accept the API key. {fix}{says}")
    if status in (400, 403) and _FILTERED.search(complaint):
        return ProviderError(f"The content filter of {name} blocked the prompt. Reword it, or use another model.{says}")
    if status == 403:
        return ProviderError(
            f"{name} denies access (HTTP 403).{says or ' Check what the key may use, and from where.'}"
        )
    if status == 404 and "no endpoints found that" not in complaint:  # OpenRouter's way to refuse a parameter.
        return ProviderError(
            f"{name} was not found. Check the address and the model's name (HOMEROOM_MODEL or `model`).{says}"
        )
    wait = _asked_wait(headers, complaint)
    if status == 429:
        return RateLimited(f"{name} is over its rate limit (HTTP 429). Try again later.{says}", retry=True, wait=wait)
    if status in (408, 409) or status >= 500:
        # A gateway that gave up may have left the model behind it at work.
        billed = status in (502, 504, 524)
        failing = f"{name} is failing (HTTP {status}). Try again later.{says}"
        return ProviderError(failing, retry=True, wait=wait, billed=billed)
    miswritten = _MISWRITTEN.search(complaint) is not None
    return RequestRefused(f"{name} refused the request: {quoted}", complaint, billed=miswritten)


def _read(error: object) -> tuple[str, str, int | None]:
    """Its message, its labels, and its code if that is an HTTP status."""
    match error:
        case [only] | {"error": dict(only)}:  # Gemini sends a list.
            return _read(only)
        case dict():
            message = str(error.get("message") or error.get("error") or error.get("detail") or "")
            match error.get("metadata"):
                case {"raw": raw}:  # OpenRouter keeps here what the provider behind it said.
                    message += f": {raw}"
            code = str(error.get("code"))
            labels = " ".join(str(error[key]) for key in ("type", "code", "param") if error.get(key))
            return message, labels, int(code) if re.fullmatch("[45][0-9][0-9]", code) else None
    return str(error or ""), "", None


def _asked_wait(headers: Mapping[str, str], complaint: str) -> float | None:
    after = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(parsedate_to_datetime(after).timestamp() - time.time(), 0)
    seconds = re.fullmatch(r"(\d+(?:\.\d+)?)", after) or re.search(r"(?:retry|again) in (\d+(?:\.\d+)?) ?s", complaint)
    return float(seconds[1]) if seconds else None
