"""Turns weights that weft-bench stored into CTranslate2 models, which it puts beside them.

usage: ctranslate2_models.py TASK_FILE, which holds a line of `weft-bench --describe`
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np  # type: ignore[import-not-found]
from ctranslate2 import specs  # type: ignore[import-not-found]
from ctranslate2_decoding import model_folder, token_of
from safetensors.numpy import load_file  # type: ignore[import-not-found]

Weights = dict[str, Any]
POSITIONS = 1024


def set_linear(spec: Any, weights: Weights, name: str) -> None:
    spec.weight, spec.bias = weights[f"{name}.weight"], weights[f"{name}.bias"]


def set_norm(spec: Any, weights: Weights, name: str) -> None:
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def set_attention(spec: Any, weights: Weights, name: str) -> None:
    """Attention to the source has its queries' matrix apart from its keys' and values'."""
    set_norm(spec.layer_norm, weights, f"{name}.norm")
    *inputs, output = spec.linear
    weight, bias = weights[f"{name}.in_proj_weight"], weights[f"{name}.in_proj_bias"]
    cuts = [len(bias) // 3] * (len(inputs) - 1)
    for linear, *part in zip(inputs, np.split(weight, cuts), np.split(bias, cuts), strict=True):
        linear.weight, linear.bias = part
    set_linear(output, weights, f"{name}.out_proj")


def sinusoids(width: int) -> Any:
    angles = np.outer(np.arange(POSITIONS), 10000 ** (-np.arange(0, width, 2) / width))
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)


def count(weights: Weights, prefix: str) -> int:
    return len(
        {name.removeprefix(prefix).split(".")[0] for name in weights if name.startswith(prefix)}
    )


def translator(weights: Weights, heads: int) -> Any:
    layers = count(weights, "encoder.layers."), count(weights, "decoder.layers.")
    spec = specs.TransformerSpec.from_config(layers, heads)
    embedding = weights["embed.weight"]
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = sinusoids(embedding.shape[1])
        set_norm(stack.layer_norm, weights, f"{side}.norm")
        for i, layer in enumerate(stack.layer):
            name = f"{side}.layers.{i}"
            set_attention(layer.self_attention, weights, f"{name}.self_attention")
            if side == "decoder":
                set_attention(layer.attention, weights, f"{name}.cross_attention")
            set_norm(layer.ffn.layer_norm, weights, f"{name}.feed_forward.norm")
            set_linear(layer.ffn.linear_0, weights, f"{name}.feed_forward.up")
            set_linear(layer.ffn.linear_1, weights, f"{name}.feed_forward.down")
    for tied in (spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection):
        tied.weight = embedding
    spec.config.add_source_eos = True
    tokens = list(map(token_of, range(len(embedding))))
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    return spec


def gpt(weights: Weights, heads: int) -> Any:
    spec = specs.TransformerDecoderModelSpec.from_config(
        count(weights, "transformer.h."), heads, activation=specs.Activation.GELUTanh
    )
    stack, embedding = spec.decoder, weights["transformer.wte.weight"]
    stack.scale_embeddings = False
    stack.embeddings.weight = stack.projection.weight = embedding
    stack.position_encodings.encodings = weights["transformer.wpe.weight"]
    set_norm(stack.layer_norm, weights, "transformer.ln_f")
    for i, layer in enumerate(stack.layer):
        name = f"transformer.h.{i}"
        set_norm(layer.self_attention.layer_norm, weights, f"{name}.ln_1")
        set_linear(layer.self_attention.linear[0], weights, f"{name}.attn.c_attn")
        set_linear(layer.self_attention.linear[1], weights, f"{name}.attn.c_proj")
        set_norm(layer.ffn.layer_norm, weights, f"{name}.ln_2")
        set_linear(layer.ffn.linear_0, weights, f"{name}.mlp.c_fc")
        set_linear(layer.ffn.linear_1, weights, f"{name}.mlp.c_proj")
    spec.register_vocabulary(list(map(token_of, range(len(embedding)))))
    return spec


def main() -> None:
    task = json.loads(Path(sys.argv[1]).read_text())
    folder = Path(model_folder(task))
    if folder.exists():
        return
    weights = load_file(Path(task["folder"]) / "f32/model.safetensors")
    spec = (gpt if task["kind"] == "generate" else translator)(weights, task["heads"])
    spec.config.unk_token, spec.config.bos_token, spec.config.eos_token = map(token_of, range(3))
    if task["kind"] != "generate":
        spec.config.decoder_start_token = spec.config.bos_token
    spec.validate()
    spec.optimize("int8" if task["precision"] == "int8" else None)
    unfinished = folder.with_name(f"{folder.name}.unfinished")
    unfinished.mkdir(exist_ok=True)
    spec.save(str(unfinished))
    unfinished.rename(folder)


if __name__ == "__main__":
    main()
