"""The operator's token, and the expiring passes that are signed with it."""

import hashlib
import hmac
import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bot.settings import Settings
from orchestration.errors import Refusal

SIGN_IN_SECONDS = 24 * 3600
COOKIE_SECONDS = 30 * 24 * 3600
SHARED_SECONDS = 3600


@dataclass(frozen=True)
class Access:
    token: str = field(repr=False)
    public_url: str | None

    @classmethod
    def load(cls, settings: Settings, token_file: Path) -> "Access":
        """Without HOMEROOM_API_TOKEN, one is made at the first start and kept in `token_file`."""
        if not (token := settings.variables.get("HOMEROOM_API_TOKEN")):
            with (
                suppress(FileExistsError),
                os.fdopen(os.open(token_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file,
            ):
                file.write(secrets.token_urlsafe(32))
            if not (token := token_file.read_text(encoding="utf-8").strip()):
                raise Refusal(f"{token_file} is empty. Delete it, and a new token is made.")
        return cls(token, settings.public_url)

    def is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), self.token.encode())

    def sign(self, purpose: str, seconds: float) -> str:
        expires = str(int(time.time() + seconds))
        return f"{expires}.{self.seal(f'{purpose} {expires}')}"

    def verify(self, purpose: str, given: str) -> bool:
        expires, _, seal = given.partition(".")
        return self.is_seal(f"{purpose} {expires}", seal) and int(expires) > time.time()

    def seal(self, text: str) -> str:
        return hmac.new(self.token.encode(), text.encode(errors="replace"), hashlib.sha256).hexdigest()[:40]

    def is_seal(self, text: str, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), self.seal(text).encode())

    def sign_in_link(self, address: str) -> str:
        return f"{self.public_url or address}/login?key={self.sign('sign-in', SIGN_IN_SECONDS)}"

    def shared_link(self, session_id: str) -> str:
        return f"{self.public_url}/shared/{self.sign(f'shared {session_id}', SHARED_SECONDS)}/sessions/{session_id}"
