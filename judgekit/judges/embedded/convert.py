"""A checkpoint in safetensors becomes an int8 CTranslate2 model, without torch."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches NumPy to read bfloat16)
import numpy as np
from ctranslate2 import specs
from safetensors import safe_open
from tokenizers import Tokenizer

ROWS_AT_ONCE = 2048  # of a matrix; a whole embedding table in float32 would take a gigabyte


def convert(files: Mapping[str, Path], target: Path) -> None:
    """Write the model in `files`, with its tokenizer, into the existing folder `target`."""
    config = json.loads(files["config.json"].read_bytes())
    weights = _Weights(path for name, path in files.items() if name.endswith(".safetensors"))
    # The embedding table may be padded beyond the tokenizer's vocabulary.
    tokenizer = Tokenizer.from_file(str(files["tokenizer.json"]))
    tokens = [tokenizer.id_to_token(i) or f"<unused_{i}>" for i in range(config["vocab_size"])]
    spec = (_t5 if config["model_type"] == "t5" else _llama)(config, weights, tokens)
    spec.validate()
    spec.optimize()  # stores equal tensors once
    spec.save(str(target))
    for name, path in files.items():
        if ".safetensors" not in name:  # CTranslate2 has a config.json of its own
            shutil.copyfile(path, target / name.replace("config.json", "settings.json"))


def _t5(config: dict[str, Any], weights: _Weights, tokens: list[str]) -> Any:
    spec = specs.TransformerSpec.from_config(
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=specs.Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    for side in ("encoder", "decoder"):
        _fill_t5_stack(getattr(spec, side), side, weights, config)
    weights.fill(spec.encoder.embeddings[0], "shared")
    weights.fill(spec.decoder.embeddings, "shared")
    weights.fill(spec.decoder.projection, "lm_head")
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    spec.config.layer_norm_epsilon = config.get("layer_norm_epsilon", 1e-6)
    return spec


def _fill_t5_stack(stack: Any, side: str, weights: _Weights, config: dict[str, Any]) -> None:
    stack.scale_embeddings = False
    stack.layer_norm.gamma = weights.read(f"{side}.final_layer_norm")
    bias = weights.read(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias")
    reach = np.int32(config.get("relative_attention_max_distance", 128))
    for i, layer in enumerate(stack.layer):
        block = f"{side}.block.{i}.layer"
        own = layer.self_attention
        own.relative_attention_bias, own.relative_attention_max_distance = bias, reach
        attentions = [(own, "SelfAttention", ["qkv", "o"])]
        if side == "decoder":
            attentions.append((layer.attention, "EncDecAttention", ["q", "kv", "o"]))
        for j, (attention, name, fused) in enumerate(attentions):
            attention.queries_scale = 1.0
            attention.layer_norm.gamma = weights.read(f"{block}.{j}.layer_norm")
            for linear, parts in zip(attention.linear, fused, strict=True):
                weights.fill(linear, *(f"{block}.{j}.{name}.{part}" for part in parts))
        last = f"{block}.{len(attentions)}"
        layer.ffn.layer_norm.gamma = weights.read(f"{last}.layer_norm")
        weights.fill(layer.ffn.linear_0, f"{last}.DenseReluDense.wi_0")
        weights.fill(layer.ffn.linear_0_noact, f"{last}.DenseReluDense.wi_1")
        weights.fill(layer.ffn.linear_1, f"{last}.DenseReluDense.wo")


def _llama(config: dict[str, Any], weights: _Weights, tokens: list[str]) -> Any:
    rope = config | (config.get("rope_parameters") or config.get("rope_scaling") or {})
    stretched = rope.get("rope_type") == "llama3"
    spec = specs.TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        activation=specs.Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=rope.get("rope_theta", 10_000),
        rotary_scaling_type=specs.RotaryScalingType.Llama3 if stretched else None,
        rotary_scaling_factor=rope.get("factor", 1),
        original_max_position_embeddings=stretched and rope["original_max_position_embeddings"],
        num_heads_kv=config.get("num_key_value_heads"),
        head_dim=config.get("head_dim"),
        qk_norm=config["model_type"] == "qwen3",
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.layer_norm.gamma = weights.read("model.norm")
    weights.fill(decoder.embeddings, "model.embed_tokens")
    if config.get("tie_word_embeddings"):
        decoder.projection.weight = decoder.embeddings.weight
        decoder.projection.weight_scale = decoder.embeddings.weight_scale
    else:
        weights.fill(decoder.projection, "lm_head")

    for i, layer in enumerate(decoder.layer):
        block, attention = f"model.layers.{i}", layer.self_attention
        attention.layer_norm.gamma = weights.read(f"{block}.input_layernorm")
        weights.fill(attention.linear[0], *(f"{block}.self_attn.{part}_proj" for part in "qkv"))
        weights.fill(attention.linear[1], f"{block}.self_attn.o_proj")
        if config["model_type"] == "qwen3":
            attention.q_norm.gamma = weights.read(f"{block}.self_attn.q_norm")
            attention.k_norm.gamma = weights.read(f"{block}.self_attn.k_norm")
        if stretched:
            attention.rotary_low_freq_factor = np.float32(rope["low_freq_factor"])
            attention.rotary_high_freq_factor = np.float32(rope["high_freq_factor"])
        # In SmolLM3, a 0 here marks a layer that has no position encoding.
        if "no_rope_layers" in config and not config["no_rope_layers"][i]:
            del attention.rotary_dim, attention.rotary_interleave, attention.rotary_base
        layer.ffn.layer_norm.gamma = weights.read(f"{block}.post_attention_layernorm")
        weights.fill(layer.ffn.linear_0, f"{block}.mlp.gate_proj")
        weights.fill(layer.ffn.linear_0_noact, f"{block}.mlp.up_proj")
        weights.fill(layer.ffn.linear_1, f"{block}.mlp.down_proj")
    spec.register_vocabulary(tokens)
    # CTranslate2 would add these to a vocabulary that lacks them. Nothing here uses them.
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = tokens[0]
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    return spec


class _Weights:
    """Holds part of one float tensor in memory at a time."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._files: dict[str, Path] = {}
        for path in paths:
            with safe_open(path, "numpy") as file:
                self._files.update(dict.fromkeys(file.keys(), path))

    def read(self, layer: str, kind: str = "weight") -> np.ndarray:
        with self._open(f"{layer}.{kind}") as file:
            return file.get_tensor(f"{layer}.{kind}").astype(np.float32, copy=False)

    def fill(self, spec: Any, *layers: str) -> None:
        """Stack the layers' matrices into `spec`, in int8 with a scale per row."""
        parts, scales = [], []
        for layer in layers:
            with self._open(f"{layer}.weight") as file:
                matrix = file.get_slice(f"{layer}.weight")
                height = matrix.get_shape()[0]
                for start in range(0, height, ROWS_AT_ONCE):
                    rows = matrix[start : min(start + ROWS_AT_ONCE, height)].astype(np.float32)
                    scales.append(127 / np.maximum(np.abs(rows).max(axis=1), np.float32(1e-30)))
                    rows *= scales[-1][:, None]
                    parts.append(np.rint(rows, out=rows).astype(np.int8))
        spec.weight, spec.weight_scale = np.concatenate(parts), np.concatenate(scales)
        if f"{layers[0]}.bias" in self._files:
            spec.bias = np.concatenate([self.read(layer, "bias") for layer in layers])

    def _open(self, name: str) -> Any:
        """The file is mapped into memory, and closing it gives back the pages that were read."""
        if name not in self._files:
            raise ValueError(f"its safetensors files have no tensor {name!r}")
        return safe_open(self._files[name], "numpy")
