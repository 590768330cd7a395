"""The operator's token, and the expiring passes that are signed with it."""

import hashlib
import hmac
import secrets
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bot.app.wiring import Homeroom
from orchestration.base.errors import Refusal
from storage import shared_secrets

SIGN_IN_SECONDS = 24 * 3600
COOKIE_SECONDS = 30 * 24 * 3600
SHARED_SECONDS = 3600


def token_file(homeroom: Homeroom) -> Path:
    return homeroom.database.path.with_suffix(".token")


@dataclass(frozen=True)
class Access:
    token: str = field(repr=False)
    public_url: str | None

    @classmethod
    async def load(cls, homeroom: Homeroom) -> "Access":
        """Without HOMEROOM_API_TOKEN, one is made at the first start and kept in a file."""
        settings, database, file = homeroom.settings, homeroom.database, token_file(homeroom)
        if token := settings.variables.get("HOMEROOM_API_TOKEN"):
            return cls(token, settings.public_url)
        token = secrets.token_urlsafe(32)
        if database.backend.shared:  # Any process must accept the links and cookies that another has signed.
            token = await database.write(partial(shared_secrets.agree_on, name="token", proposed=token))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode=0o600)
            kept = file.read_text(encoding="utf-8").strip()
            token = token if database.backend.shared else kept or token
            if kept != token:
                file.write_text(token, encoding="utf-8")
        except OSError as error:
            raise Refusal(f"{file} cannot be kept: {error.strerror}. Mend that, or set HOMEROOM_API_TOKEN.") from None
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
