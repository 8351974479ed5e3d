"""Checkpoints of each chat family, with seeded random weights, small enough to make in a test."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models

BASE = {
    "vocab_size": 16,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100.0,
    "max_position_embeddings": 256,
    "tie_word_embeddings": False,
}
STRETCHED = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 16,
}
FAMILIES = {
    "llama": {"model_type": "llama", "num_key_value_heads": 4},
    "llama 3": {"model_type": "llama", "rope_scaling": STRETCHED, "tie_word_embeddings": True},
    "mistral": {"model_type": "mistral", "head_dim": 16, "num_key_value_heads": 1},
    "qwen2": {"model_type": "qwen2"},
    "qwen3": {"model_type": "qwen3", "head_dim": 16},
    "smollm3": {"model_type": "smollm3", "no_rope_layers": [1, 0], "pad_token_id": 0},
}
TOKENS = [i * 7 % 16 for i in range(3, 27)]


def write(family, folder):
    config, rng = BASE | FAMILIES[family], np.random.default_rng(0)
    head = config.get("head_dim", 8)
    widths = {"q": 4 * head} | dict.fromkeys("kv", config["num_key_value_heads"] * head)
    shapes = {"model.embed_tokens.weight": (16, 32), "model.norm.weight": (32,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (16, 32)
    for layer in range(2):
        own = {f"self_attn.{part}_proj.weight": (width, 32) for part, width in widths.items()}
        own |= {"self_attn.o_proj.weight": (32, 4 * head), "mlp.down_proj.weight": (32, 48)}
        own |= {"mlp.gate_proj.weight": (48, 32), "mlp.up_proj.weight": (48, 32)}
        own |= {"input_layernorm.weight": (32,), "post_attention_layernorm.weight": (32,)}
        if family == "qwen2":
            own |= {f"self_attn.{part}_proj.bias": (width,) for part, width in widths.items()}
        if family == "qwen3":
            own |= {f"self_attn.{part}_norm.weight": (head,) for part in "qk"}
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in own.items()}
    tensors = {
        name: rng.normal(len(shape) == 1, 0.25, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    for matrix in (tensor for tensor in tensors.values() if tensor.ndim == 2):
        step = np.abs(matrix).max(axis=1, keepdims=True) / 127  # so that int8 holds it exactly
        matrix[:] = np.rint(matrix / step) * step
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text("{}")
    words = {f"t{i}": i for i in range(16)}
    Tokenizer(models.WordLevel(words, "t0")).save(str(folder / "tokenizer.json"))
