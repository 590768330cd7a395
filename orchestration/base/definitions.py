"""The base of everything that people write in the config."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from orchestration.base.errors import suggest

KeyPath = tuple[str | int, ...]
UNKNOWN_KEY = "Unknown key."


class Definition(BaseModel):
    """A misspelt key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _has_only_its_own_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict | cls):
            raise ValueError(f"Give `key: value` lines here, from: {', '.join(cls.model_fields)}")
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise error_at((key,), f"{UNKNOWN_KEY} {suggest(str(key), cls.model_fields)}")
        return given


def error_at(path: KeyPath, problem: str) -> ValidationError:
    """For a validator to raise when the fault is further in than the value that it was given."""
    details: Any = {"type": "value_error", "loc": path, "input": None, "ctx": {"error": ValueError(problem)}}
    return ValidationError.from_exception_data("Definition", [details])


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def check_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("Give a whole address, such as https://example.com/v1")
    return url


Address = Annotated[str, AfterValidator(check_address)]
ChannelId = Annotated[
    str,
    _matching(
        r"[CG][A-Z0-9]+", "Give the channel's ID, such as C012AB3CD (at the foot of its details): a name can be changed"
    ),
]
MemberId = Annotated[
    str, _matching(r"[UW][A-Z0-9_]+", "Give a Slack member ID such as U012AB3CD (in a profile: ⋮, then Copy member ID)")
]
Variable = Annotated[
    str,
    _matching(
        r"[A-Za-z_][A-Za-z0-9_]{0,39}",
        "Give the name of an environment variable, such as CHEAP_KEY, and put the key itself in .env",
    ),
]
