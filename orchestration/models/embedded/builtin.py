"""The local models that Homeroom knows by name. All are under Apache-2.0."""

from dataclasses import dataclass, field
from typing import Literal

from orchestration.text.language import marked

GB = 10**9


@dataclass(frozen=True)
class Weights:
    repo: str
    # The GGUF file: in the repository, or the one to make from its `sources`.
    file: str
    sources: tuple[str, ...] = ()
    converter: Literal["smollm", "granite"] = "smollm"
    # Bytes: of the file that is made, of memory to run it, and of more for each token of its window.
    made_size: float = 0
    memory: float = 0
    memory_a_token: int = 0
    # As its publisher recommends, without thinking and with it.
    sampling: dict[str, float] = field(default_factory=dict)
    thinking_sampling: dict[str, float] = field(default_factory=dict)


QWEN3 = Weights(
    "Qwen/Qwen3-4B-GGUF",
    "Qwen3-4B-Q4_K_M.gguf",
    memory=3.4 * GB,
    memory_a_token=147_456,
    sampling={"temperature": 0.7, "top_p": 0.8, "top_k": 20, "min_p": 0, "presence_penalty": 1.5},
    thinking_sampling={"temperature": 0.6, "top_p": 0.95},
)
SMOLLM3 = Weights(
    "HuggingFaceTB/SmolLM3-3B",
    "SmolLM3-3B.gguf",
    (
        *("config.json", "tokenizer.json", "chat_template.jinja"),
        *("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
    ),
    made_size=1.9 * GB,
    memory=3.6 * GB,
    memory_a_token=73_728,
    # The last two are the defaults of transformers, for which the first two are published.
    sampling={"temperature": 0.6, "top_p": 0.95, "top_k": 50, "min_p": 0},
)
STARTER = Weights(
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "SmolLM2-135M-Instruct.gguf",
    ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"),
    made_size=0.15 * GB,
    sampling={"temperature": 0.2, "top_p": 0.9, "top_k": 50, "min_p": 0},
)
MULTILINGUAL = Weights(
    "ibm-granite/granite-embedding-278m-multilingual",
    "granite-embedding-278m-multilingual.gguf",
    ("config.json", "tokenizer.json", "model.safetensors"),
    "granite",
    made_size=0.31 * GB,
)

STARTER_WARNING = marked(
    "The 135M starter model only shows the flow; do not rely on what it says. "
    "For a real debate, set OPENAI_API_KEY or HOMEROOM_MODEL."
)


def sampling(file_name: str, *, thinking: bool) -> dict[str, float]:
    """Nothing for another file: llama.cpp then takes the settings that the file itself holds."""
    known = next((weights for weights in (QWEN3, SMOLLM3, STARTER) if weights.file == file_name), None)
    return known.sampling | (known.thinking_sampling if thinking else {}) if known else {}
