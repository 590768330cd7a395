"""`tools` and `sandbox` in the config."""

import re
import shlex
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from orchestration.base.definitions import Address, Definition, Variable

PYTHON = "python"
Seconds = Annotated[float, Field(gt=0, le=3600)]


def check_source_name(name: str) -> str:
    if name == PYTHON:
        raise ValueError("`python` is the built-in sandbox, which `sandbox` sets up. Rename this one")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,29}", name):
        raise ValueError("A tool's name is one word of at most 30 letters, digits and dashes. Rename it")
    return name


def _as_words(given: Any) -> Any:
    return shlex.split(given) if isinstance(given, str) else given


def _as_assignments(given: Any) -> Any:
    return [f"{name}={value}" for name, value in given.items()] if isinstance(given, dict) else given


def _check_header(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError("Give a header's name, such as X-Api-Key")
    return name


def _check_function(path: str) -> str:
    if not re.fullmatch(r"[\w.]+:\w+", path):
        raise ValueError('Give it as "module:function", such as "shop:refund"')
    return path


class OAuthClient(Definition):
    """An app that the operator has registered, for a server that registers none by itself."""

    issuer: Address
    client_id: str
    client_secret_env: Variable | None = None
    redirect_uri: Address | None = None


class Source(Definition):
    command: Annotated[tuple[str, ...], BeforeValidator(_as_words), Field(min_length=1)] | None = None
    # NAME passes that variable on, and NAME=value sets one.
    env: Annotated[tuple[str, ...], BeforeValidator(_as_assignments)] = ()
    url: Address | None = None
    api_key_env: Variable | None = None
    # Each header's name, and the variable that holds its value.
    headers_env: dict[Annotated[str, AfterValidator(_check_header)], Variable] = {}
    oauth: OAuthClient | bool = False
    function: Annotated[str, AfterValidator(_check_function)] | None = None
    # Calls that need no approval: all, or those of the tools listed.
    safe: bool | tuple[str, ...] = False
    timeout: Seconds = 60
    expires_hours: Annotated[float, Field(gt=0, le=100_000)] | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.command, self.url, self.function)) != 1:
            raise ValueError("Give exactly one of `command`, `url` and `function`")
        if (self.env and not self.command) or ((self.api_key_env or self.headers_env or self.oauth) and not self.url):
            raise ValueError(
                "`env` goes with `command`, and `api_key_env`, `headers_env` and `oauth` with `url`. Take the other out"
            )
        if self.api_key_env and self.oauth:
            raise ValueError("Give either `api_key_env` or `oauth`")
        return self

    @property
    def variables(self) -> list[str]:
        """Those that it is given."""
        secret = self.oauth.client_secret_env if isinstance(self.oauth, OAuthClient) else None
        return [name for name in (*self.env, self.api_key_env, *self.headers_env.values(), secret) if name]

    def is_safe(self, source: str, tool: str) -> bool:
        return self.safe if isinstance(self.safe, bool) else tool in self.safe or f"{source}.{tool}" in self.safe


class SandboxOptions(Definition):
    # The interpreter under bubblewrap. By default Homeroom's own.
    python: str | None = None
    # It can change nothing outside itself.
    safe: bool = True
    timeout: Seconds = 60
    memory_mb: Annotated[int, Field(ge=64, le=65_536)] = 1024
