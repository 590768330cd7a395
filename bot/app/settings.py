"""Settings from the environment and `.env`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
from dotenv import dotenv_values

from orchestration.base.errors import Refusal

ENV_FILE = Path(".env")
CONFIG_FILE = Path("homeroom.yaml")


@dataclass(frozen=True)
class Settings:
    # Kept whole, because the config may name any variable as a model's key.
    variables: Mapping[str, str] = field(repr=False)

    @classmethod
    def load(cls) -> "Settings":
        """The environment wins over `.env`, and an empty value counts as unset."""
        try:
            saved = dotenv_values(ENV_FILE, encoding="utf-8-sig")
        except (UnicodeDecodeError, OSError) as error:
            raise Refusal(f"{ENV_FILE.absolute()} cannot be read ({error}). Save it as UTF-8 text.") from error
        pairs = (*saved.items(), *os.environ.items())
        return cls({name: value.strip() for name, value in pairs if value and value.strip()})

    @property
    def database_url(self) -> str:
        default = platformdirs.user_data_path("homeroom") / "homeroom.db"
        return self.variables.get("HOMEROOM_DATABASE_URL", f"sqlite:///{default}")

    @property
    def config_file(self) -> Path | None:
        """A file that HOMEROOM_CONFIG names must exist; the default one need not."""
        if named := self.variables.get("HOMEROOM_CONFIG"):
            return Path(named).expanduser()
        return next((file for file in (CONFIG_FILE, CONFIG_FILE.with_suffix(".yml")) if file.exists()), None)

    @property
    def model_cache(self) -> Path:
        return platformdirs.user_cache_path("homeroom")

    @property
    def slack_bot_token(self) -> str | None:
        return self.variables.get("SLACK_BOT_TOKEN")

    @property
    def slack_app_token(self) -> str | None:
        return self.variables.get("SLACK_APP_TOKEN")

    @property
    def slack_signing_secret(self) -> str | None:
        return self.variables.get("SLACK_SIGNING_SECRET")

    @property
    def slack_api_url(self) -> str:
        return self.variables.get("SLACK_API_URL", "https://slack.com/api").rstrip("/") + "/"

    @property
    def wants_slack(self) -> bool:
        return bool(self.slack_bot_token or self.slack_app_token or self.slack_signing_secret)

    @property
    def public_url(self) -> str | None:
        url = self.variables.get("HOMEROOM_PUBLIC_URL", "").rstrip("/")
        if url and not re.fullmatch(r"https?://[^/\s?#]+", url):
            raise Refusal("HOMEROOM_PUBLIC_URL must be an address with no path, such as https://homeroom.example.com.")
        return url or None

    @property
    def traces_endpoint(self) -> str | None:
        base = self.variables.get("OTEL_EXPORTER_OTLP_ENDPOINT")
        return self.variables.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or (base and f"{base.rstrip('/')}/v1/traces")
