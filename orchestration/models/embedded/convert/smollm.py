"""SmolLM2 and SmolLM3: Llamas with a byte-pair vocabulary."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf

from orchestration.models.embedded.convert import (
    EIGHT_BIT,
    FOUR_BIT,
    Advance,
    BFloat16,
    add_tensor,
    finish,
    read_tensors,
)


def convert(files: Mapping[str, Path], target: Path, advance: Advance) -> None:
    config, tokenizer = (json.loads(files[name].read_bytes()) for name in ("config.json", "tokenizer.json"))
    writer = gguf.GGUFWriter(target, config["model_type"])
    add_shape(writer, config)
    if config["model_type"] == "smollm3":
        splitter, precision = "smaug-bpe", FOUR_BIT
        template = _plain_template(files["chat_template.jinja"].read_text(encoding="utf-8"))
    else:
        splitter, precision = "smollm", EIGHT_BIT
        template = json.loads(files["tokenizer_config.json"].read_bytes())["chat_template"]
    add_tokenizer(writer, config, tokenizer, splitter)
    writer.add_chat_template(template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, values in read_tensors((files[name] for name in files if name.endswith(".safetensors")), advance):
        name = names.get_name(source, try_suffixes=(".weight",)) or source
        # The embeddings also choose each word, which suffers most from rounding.
        add_tensor(writer, name, paired(source, values, config), EIGHT_BIT if "token_embd" in name else precision)
    finish(writer)


def _plain_template(template: str) -> str:
    # These tags mark the reply for training, and llama.cpp does not know them.
    template = re.sub(r"\{% (?:end)?generation %\}", "", template)
    # The system message quotes people, so "/think" in it must be neither a switch nor taken out.
    template = re.sub(r'"/\w+" in system_message', "false", template)
    return re.sub(r'\.replace\("/\w+", ""\)', "", template)


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], splitter: str) -> None:
    added = tokenizer["added_tokens"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    # A control token is left out of a reply, and <think> must stay in it.
    kinds = {t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED for t in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def paired(name: str, values: BFloat16, config: dict[str, Any]) -> BFloat16:
    """llama.cpp rotates neighbouring rows of a head, where the source pairs its two halves."""
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}.get(name.split(".")[-2])
    return values.reshape(heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape) if heads else values
