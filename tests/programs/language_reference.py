"""The four language models in plain Python, on the tensors of a model folder as they are stored."""

import json
import math
import struct
from pathlib import Path
from typing import Any

Vector = list[float]
Tensors = dict[str, tuple[list[int], Vector]]


def read_tensors(path: Path) -> Tensors:
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    del header["__metadata__"]
    tensors = {}
    for name, entry in header.items():
        values = struct.unpack_from(
            f"<{math.prod(entry['shape'])}f", data, start + entry["data_offsets"][0]
        )
        tensors[name] = (entry["shape"], list(values))
    return tensors


def write_tensors(path: Path, tensors: Tensors, dtype: str = "F32") -> None:
    encode = {
        "F32": lambda x: struct.pack("<f", x),
        "F16": lambda x: struct.pack("<e", x),
        "BF16": lambda x: struct.pack("<f", x)[2:],
        "I8": lambda _: b"\0",
    }[dtype]
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    data = b""
    for name, (shape, values) in tensors.items():
        stored = b"".join(map(encode, values))
        offsets = [len(data), len(data) + len(stored)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += stored
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def dot(a: Vector, b: Vector) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True))


def add(a: Vector, b: Vector) -> Vector:
    return [x + y for x, y in zip(a, b, strict=True)]


def cut(x: Vector, count: int) -> list[Vector]:
    size = len(x) // count
    return [x[i * size : (i + 1) * size] for i in range(count)]


def log_softmax(x: Vector) -> Vector:
    total = math.log(sum(map(math.exp, x)))
    return [each - total for each in x]


def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def gelu_tanh(x: float) -> float:
    return x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def attend(queries: list[Vector], past: list[tuple[list[Vector], list[Vector]]]) -> Vector:
    """One position's heads, on the keys and values of each position up to it."""
    result = []
    for head, query in enumerate(queries):
        shared = head * len(past[0][0]) // len(queries)
        scores = [dot(query, keys[shared]) / math.sqrt(len(query)) for keys, _ in past]
        weights = list(map(math.exp, log_softmax(scores)))
        columns = zip(*(values[shared] for _, values in past), strict=True)
        result += [dot(weights, list(column)) for column in columns]
    return result


class Reference:
    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text())
        self.tensors = read_tensors(folder / "model.safetensors")

    def log_probability(self, ids: list[int]) -> float:
        """Of all but the first."""
        logits = getattr(self, self.config["model_type"])(ids[:-1])
        return sum(log_softmax(row)[gold] for row, gold in zip(logits, ids[1:], strict=True))

    def rows(self, name: str) -> list[Vector]:
        shape, values = self.tensors[name]
        return cut(values, shape[0])

    def biased(self, x: Vector, name: str) -> Vector:
        return add(x, self.tensors[name][1]) if name in self.tensors else x

    def times(self, name: str, x: Vector) -> Vector:
        return [dot(row, x) for row in self.rows(name)]

    def linear(self, name: str, x: Vector) -> Vector:
        return self.biased(self.times(f"{name}.weight", x), f"{name}.bias")

    def transposed_linear(self, name: str, x: Vector) -> Vector:
        columns = zip(*self.rows(f"{name}.weight"), strict=True)
        return self.biased([dot(list(column), x) for column in columns], f"{name}.bias")

    def rms_norm(self, name: str, x: Vector, epsilon: float) -> Vector:
        size = math.sqrt(dot(x, x) / len(x) + epsilon)
        return [a / size * b for a, b in zip(x, self.tensors[f"{name}.weight"][1], strict=True)]

    def layer_norm(self, name: str, x: Vector) -> Vector:
        centred = [each - sum(x) / len(x) for each in x]
        normed = self.rms_norm(name, centred, self.config["layer_norm_epsilon"])
        return self.biased(normed, f"{name}.bias")

    def output(self, embedding: str, x: Vector) -> Vector:
        tied = self.config["tie_word_embeddings"]
        return self.times(embedding if tied else "lm_head.weight", x)

    def gpt2(self, ids: list[int]) -> list[Vector]:
        words, places = self.rows("transformer.wte.weight"), self.rows("transformer.wpe.weight")
        xs = [add(words[token], places[i]) for i, token in enumerate(ids)]
        for layer in range(self.config["n_layer"]):
            at, past = f"transformer.h.{layer}", []
            for i, x in enumerate(xs):
                packed = self.transposed_linear(
                    f"{at}.attn.c_attn", self.layer_norm(f"{at}.ln_1", x)
                )
                q, k, v = (cut(part, self.config["n_head"]) for part in cut(packed, 3))
                past.append((k, v))
                y = add(x, self.transposed_linear(f"{at}.attn.c_proj", attend(q, past)))
                up = self.transposed_linear(f"{at}.mlp.c_fc", self.layer_norm(f"{at}.ln_2", y))
                down = self.transposed_linear(f"{at}.mlp.c_proj", list(map(gelu_tanh, up)))
                xs[i] = add(y, down)
        normed = [self.layer_norm("transformer.ln_f", x) for x in xs]
        return [self.output("transformer.wte.weight", x) for x in normed]

    def frequency(self, depth: float) -> float:
        frequency = self.config["rope_theta"] ** -depth
        if not (scaling := self.config.get("rope_scaling")):
            return frequency
        low, high = scaling["low_freq_factor"], scaling["high_freq_factor"]
        waves = scaling["original_max_position_embeddings"] / (math.tau / frequency)
        kept = 0 if waves < low else 1 if waves > high else (waves - low) / (high - low)
        return kept * frequency + (1 - kept) * frequency / scaling["factor"]

    def rotated(self, x: Vector, position: int) -> Vector:
        half = len(x) // 2
        angles = [position * self.frequency(i / half) for i in range(half)]
        turned = [
            complex(x[i], x[half + i]) * complex(math.cos(angle), math.sin(angle))
            for i, angle in enumerate(angles)
        ]
        return [z.real for z in turned] + [z.imag for z in turned]

    def llama(self, ids: list[int]) -> list[Vector]:
        epsilon = self.config["rms_norm_eps"]
        heads, shared = self.config["num_attention_heads"], self.config["num_key_value_heads"]
        xs = [self.rows("model.embed_tokens.weight")[token] for token in ids]
        for layer in range(self.config["num_hidden_layers"]):
            at, past = f"model.layers.{layer}", []
            for i, x in enumerate(xs):
                normed = self.rms_norm(f"{at}.input_layernorm", x, epsilon)
                q, k, v = (
                    cut(self.linear(f"{at}.self_attn.{name}_proj", normed), count)
                    for name, count in (("q", heads), ("k", shared), ("v", shared))
                )
                past.append(([self.rotated(key, i) for key in k], v))
                attended = attend([self.rotated(query, i) for query in q], past)
                y = add(x, self.linear(f"{at}.self_attn.o_proj", attended))
                normed = self.rms_norm(f"{at}.post_attention_layernorm", y, epsilon)
                gate, up = (self.linear(f"{at}.mlp.{n}_proj", normed) for n in ("gate", "up"))
                gated = [g * sigmoid(g) * u for g, u in zip(gate, up, strict=True)]
                xs[i] = add(y, self.linear(f"{at}.mlp.down_proj", gated))
        last = [self.rms_norm("model.norm", x, epsilon) for x in xs]
        return [self.output("model.embed_tokens.weight", x) for x in last]

    def weft_ngram(self, ids: list[int]) -> list[Vector]:
        recent = [0.0] * (self.config["history"] * self.config["hidden_size"])
        logits = []
        for token in ids:
            recent = recent[self.config["hidden_size"] :] + self.rows("embed.weight")[token]
            logits.append(
                self.linear("output", list(map(math.tanh, self.linear("hidden", recent))))
            )
        return logits

    def weft_lstm(self, ids: list[int]) -> list[Vector]:
        xs = [self.rows("embed.weight")[token] for token in ids]
        for layer in range(self.config["num_hidden_layers"]):
            h = c = [0.0] * self.config["hidden_size"]
            for position, x in enumerate(xs):
                from_input, from_state = (
                    self.biased(
                        self.times(f"lstm.weight_{k}_l{layer}", v), f"lstm.bias_{k}_l{layer}"
                    )
                    for k, v in (("ih", x), ("hh", h))
                )
                i, f, g, o = cut(add(from_input, from_state), 4)
                c = [sigmoid(f[n]) * c[n] + sigmoid(i[n]) * math.tanh(g[n]) for n in range(len(c))]
                xs[position] = h = [sigmoid(o[n]) * math.tanh(c[n]) for n in range(len(c))]
        return [self.biased(self.times("embed.weight", x), "output.bias") for x in xs]
