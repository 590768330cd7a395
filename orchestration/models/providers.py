"""The providers that Homeroom knows by their address. Any other works too, with fewer defaults."""

import re
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Provider:
    title: str
    # Empty where each customer has their own.
    address: str
    # The one that `init` offers.
    model: str
    # A pattern for the host and port of its addresses.
    hosts: str
    # All its current chat models take images.
    sees: bool = False


OPENAI = Provider("OpenAI", "https://api.openai.com/v1", "gpt-6-luna", r"api\.openai\.com", sees=True)
AZURE = Provider("Azure", "", OPENAI.model, r".+\.(?:openai|cognitiveservices|services\.ai)\.azure\.com")
OLLAMA = Provider("Ollama", "http://localhost:11434/v1", "qwen3:4b-instruct", ".+:11434")
KNOWN = (
    OPENAI,
    Provider("Anthropic", "https://api.anthropic.com/v1", "claude-haiku-5-5", r"api\.anthropic\.com", sees=True),
    Provider(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "gemini-3.8-flash",
        r"generativelanguage\.googleapis\.com",
        sees=True,
    ),
    Provider("DeepSeek", "https://api.deepseek.com/v1", "deepseek-flash", r"api\.deepseek\.com"),
    Provider("OpenRouter", "https://openrouter.ai/api/v1", f"openai/{OPENAI.model}", r"openrouter\.ai"),
    AZURE,
    OLLAMA,
)

# Models that reason unless they are told not to. Any other is found out by its first reply.
_REASONING = re.compile(
    r"gpt-(?:[6-9]|5(?!\.[1-4]|-chat)|oss)|\bo[134]\b|gemini-(?:2\.5-(?!flash-lite)|[3-9])|claude-[a-z]+-[5-9]"
    r"|deepseek-(?:r1|reasoner|flash|v[4-9])|thinking",
    re.IGNORECASE,
)


@cache
def at(url: str) -> Provider | None:
    return next((known for known in KNOWN if re.fullmatch(known.hosts, urlsplit(url).netloc.lower())), None)


def reasons_by_default(model_id: str) -> bool:
    return _REASONING.search(model_id) is not None
