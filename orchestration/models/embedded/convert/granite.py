"""Granite's multilingual embedding model: an XLM-RoBERTa encoder with a SentencePiece vocabulary."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf

from orchestration.models.embedded.convert import EIGHT_BIT, EXACT, Advance, add_tensor, finish, read_tensors

# RoBERTa counts positions from 2.
_UNUSED_POSITIONS = 2


def convert(files: Mapping[str, Path], target: Path, advance: Advance) -> None:
    config, tokenizer = (json.loads(files[name].read_bytes()) for name in ("config.json", "tokenizer.json"))
    writer = gguf.GGUFWriter(target, "bert")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"] - _UNUSED_POSITIONS)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.CLS)
    _add_tokenizer(writer, tokenizer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for source_name, values in read_tensors([files["model.safetensors"]], advance):
        if source_name.startswith("pooler"):
            continue
        if "position_embeddings" in source_name:
            values = values[_UNUSED_POSITIONS:]
        name = names.get_name(source_name, try_suffixes=(".weight", ".bias")) or source_name
        add_tensor(writer, name, values, EXACT if name.startswith(("position_embd", "token_types")) else EIGHT_BIT)
    finish(writer)


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    pieces, scores = zip(*tokenizer["model"]["vocab"], strict=True)
    special = {token["content"]: gguf.TokenType.CONTROL for token in tokenizer["added_tokens"]}
    special["<unk>"] = gguf.TokenType.UNKNOWN
    writer.add_tokenizer_model("t5")
    writer.add_token_list(list(pieces))
    writer.add_token_scores(list(scores))
    writer.add_token_types([special.get(piece, gguf.TokenType.NORMAL) for piece in pieces])
    writer.add_precompiled_charsmap(base64.b64decode(tokenizer["normalizer"]["precompiled_charsmap"]))
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_bos_token_id(pieces.index("<s>"))
    writer.add_eos_token_id(pieces.index("</s>"))
    writer.add_unk_token_id(pieces.index("<unk>"))
    writer.add_pad_token_id(pieces.index("<pad>"))
    writer.add_add_bos_token(True)
    writer.add_add_eos_token(True)
