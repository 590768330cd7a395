"""Converts Granite 3.1's mixture of experts to an 8-bit GGUF file. But for the experts, it is a Llama."""

import json

import gguf
import numpy as np

from orchestration.models.embedded.convert import EIGHT_BIT, EXACT, add_tensor, finish, read_tensors, smollm

SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def convert(files, target):
    config, tokenizer, chat = (json.loads(files[name].read_bytes()) for name in SOURCE_FILES[:3])
    writer = gguf.GGUFWriter(target, "granitemoe")
    smollm.add_shape(writer, config)
    writer.add_expert_count(config["num_local_experts"])
    writer.add_expert_used_count(config["num_experts_per_tok"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    smollm.add_tokenizer(writer, config, tokenizer, splitter="refact")
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE_MOE, config["num_hidden_layers"])
    for source, values in read_tensors([files["model.safetensors"]], lambda size: None):
        if "input_linear" in source:
            for part, half in zip(("gate", "up"), np.split(values, 2, axis=1), strict=True):
                add_tensor(writer, f"blk.{source.split('.')[2]}.ffn_{part}_exps.weight", half, EIGHT_BIT)
        else:
            name = names.get_name(source, try_suffixes=(".weight",))
            add_tensor(writer, name, smollm.paired(source, values, config), EXACT if "router" in source else EIGHT_BIT)
    finish(writer)
