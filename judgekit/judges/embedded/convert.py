"""A T5 checkpoint in safetensors becomes an int8 CTranslate2 model, without torch."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerSpec
from safetensors import safe_open
from tokenizers import Tokenizer


def convert(source: Path, target: Path) -> None:
    """Write the model in `source`, with its tokenizer, into the existing folder `target`."""
    config = json.loads((source / "config.json").read_bytes())
    weights = _Weights(source)
    spec = TransformerSpec.from_config(
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        config["num_heads"],
        pre_norm=True,
        activation=Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    for side in ("encoder", "decoder"):
        _fill_stack(getattr(spec, side), side, weights, config)
    weights.fill(spec.encoder.embeddings[0], "shared")
    weights.fill(spec.decoder.embeddings, "shared")
    weights.fill(spec.decoder.projection, "lm_head")

    # The embedding table is padded beyond the tokenizer's vocabulary.
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    tokens = [tokenizer.id_to_token(i) or f"<unused_{i}>" for i in range(config["vocab_size"])]
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    spec.config.layer_norm_epsilon = config.get("layer_norm_epsilon", 1e-6)
    spec.validate()
    spec.optimize()  # stores equal tensors once
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _fill_stack(stack: Any, side: str, weights: _Weights, config: dict[str, Any]) -> None:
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


class _Weights:
    """Holds one float tensor in memory at a time, where the whole model would take gigabytes."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for path in sorted(folder.glob("*.safetensors")):
            with safe_open(path, "numpy") as file:
                self._files.update(dict.fromkeys(file.keys(), path))

    def read(self, layer: str) -> np.ndarray:
        name = f"{layer}.weight"
        if name not in self._files:
            raise ValueError(f"its safetensors files have no tensor {name!r}")
        # The file is mapped into memory, and closing it gives back the pages that were read.
        with safe_open(self._files[name], "numpy") as file:
            return file.get_tensor(name).astype(np.float32, copy=False)

    def fill(self, spec: Any, *layers: str) -> None:
        """Stack the layers' matrices into `spec`, in int8 with a scale per row."""
        matrix = np.concatenate([self.read(layer) for layer in layers])
        largest = np.abs(matrix).max(axis=1)
        spec.weight_scale = 127 / np.maximum(largest, np.float32(1e-30))
        matrix *= spec.weight_scale[:, None]
        spec.weight = np.rint(matrix, out=matrix).astype(np.int8)
