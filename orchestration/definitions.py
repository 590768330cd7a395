"""The base of everything that people write in the config."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


class Definition(BaseModel):
    """A misspelt key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)


def _check_member_id(user: str) -> str:
    if not re.fullmatch(r"[UW][A-Z0-9_]+", user):
        raise ValueError("Give a Slack member ID such as U012AB3CD (in a profile: ⋮, then Copy member ID)")
    return user


MemberId = Annotated[str, AfterValidator(_check_member_id)]
