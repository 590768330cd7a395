"""OAuth for hosted MCP servers. A person signs in once, in a browser, and the tokens then renew themselves."""

from collections.abc import Callable
from functools import partial

import httpx2
import platformdirs
from mcp.client.oauth import FileOAuthStore, OAuthApp, RegisteredClient, ServerSettings, UserAuth

from orchestration.base import network
from orchestration.tools.sources import OAuthClient, Source


def http_client(url: str, headers: dict[str, str] | None = None, auth: httpx2.Auth | None = None) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers=headers,
        auth=auth,
        timeout=None,
        proxy=network.proxy_for(url),
        verify=network.certificates(),
        trust_env=False,
    )


def account(source: Source, variable: Callable[[str], str]) -> UserAuth:
    """It opens no browser by itself, since a session may be far from one. `variable` looks up a secret."""
    assert source.url
    own = source.oauth if isinstance(source.oauth, OAuthClient) else None
    settings = ServerSettings()
    if own:
        secret = variable(own.client_secret_env) if own.client_secret_env else None
        settings = ServerSettings(
            client=RegisteredClient(issuer=own.issuer, client_id=own.client_id, client_secret=secret)
        )
    app = OAuthApp(
        "Homeroom",
        # As with .env, the file's permissions guard it. It is outside the database, so no backup has it.
        store=FileOAuthStore(platformdirs.user_data_path("homeroom") / "sign-ins", encryption_key=None),
        redirect_uri=own.redirect_uri if own else None,
        server_settings={source.url: settings},
        http_client_factory=partial(http_client, source.url),
    )
    return app.auth(source.url, user_id="homeroom")
