"""`login`: sign in to a tool server that wants OAuth."""

from mcp.client.oauth import OAuthError, PreRegistrationRequiredError, authorize_in_browser

from bot.app.config import load_config
from bot.app.settings import Settings
from bot.cli.shell import out
from orchestration.base.errors import Refusal, suggest
from orchestration.tools import sign_in


async def login(settings: Settings, name: str) -> None:
    sources = {key: source for key, source in load_config(settings.config_file).tools.items() if source.oauth}
    if name not in sources:
        fix = suggest(name, sources) if sources else "Give it a `url` and `oauth: true` under `tools`."
        raise Refusal(f"The config has no tool server “{name}” with `oauth`. {fix}")

    def variable(wanted: str) -> str:
        if wanted not in settings.variables:
            raise Refusal(f"{wanted} is not set. Put it in .env.")
        return settings.variables[wanted]

    try:
        await authorize_in_browser(sign_in.account(sources[name], variable))
    except PreRegistrationRequiredError as error:
        raise Refusal(
            f"{name} takes only apps that are registered with {error.issuer}. Register one there, and give its "
            "`issuer`, `client_id`, `client_secret_env` and `redirect_uri` under `oauth`."
        ) from error
    except OAuthError as error:
        raise Refusal(f"Signing in to {name} failed: {error}. Check its `url`, and try again.") from error
    out.print(f"Signed in to {name}. `homeroom doctor` lists its tools.")
