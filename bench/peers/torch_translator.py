"""weft-nmt's default training, then greedy search, from ids.json to translations.json.

It does not validate. Usage: torch_translator.py WORK_FOLDER EPOCHS
"""

import copy
import json
import random
import sys
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch_transformer import Config, Transformer, make_optimizer, update

START, END, IGNORED = 1, 2, -100
BATCH_TOKENS, PEAK_RATE, WARMUP = 2048, 3e-3, 600

Sentences = list[list[int]]


def padded(sentences: Sentences, filler: int) -> Tensor:
    return pad_sequence([torch.tensor(ids) for ids in sentences], True, filler)


def source_and_mask(sentences: Sentences) -> tuple[Tensor, Tensor]:
    ids = padded(sentences, IGNORED)
    return ids.clamp(min=0), (ids != IGNORED)[:, None, None]


def batches(sources: Sentences, targets: Sentences) -> list[list[int]]:
    """An epoch's pairs, with those of like lengths together."""
    order = random.sample(range(len(sources)), len(sources))
    groups: list[list[int]] = [[]]
    for pair in sorted(order, key=lambda pair: (len(targets[pair]), len(sources[pair]))):
        if (len(groups[-1]) + 1) * len(targets[pair]) > BATCH_TOKENS:
            groups.append([])
        groups[-1].append(pair)
    return random.sample(groups, len(groups))


def train(sources: Sentences, targets: Sentences, epochs: int) -> Transformer:
    """Returns the average of the weights that Weft keeps, which favours the last steps."""
    model = Transformer(Config(8000, 128, 256, 4, 4, 0.1))
    average = copy.deepcopy(model)
    optimizer = make_optimizer(model, PEAK_RATE)
    schedule = (pairs for _ in range(epochs) for pairs in batches(sources, targets))
    for step, pairs in enumerate(schedule, 1):
        for group in optimizer.param_groups:
            group["lr"] = PEAK_RATE * min(step / WARMUP, (WARMUP / step) ** 0.5)
        source, mask = source_and_mask([sources[pair] for pair in pairs])
        gold = padded([targets[pair] for pair in pairs], IGNORED)
        target = functional.pad(gold[:, :-1].clamp(min=0), (1, 0), value=START)
        model(source, target, gold, mask).backward()
        update(model, optimizer)
        with torch.no_grad():
            torch._foreach_lerp_([*average.parameters()], [*model.parameters()], 9 / (step + 8))
    average.eval()
    return average


def translate(model: Transformer, sentences: Sentences) -> Sentences:
    results: Sentences = [[] for _ in sentences]
    by_length = torch.tensor([len(ids) for ids in sentences]).argsort()
    for rows in by_length.split(128):
        source, mask = source_and_mask([sentences[row] for row in rows])
        memory = model.encoder(model.embed_ids(source), mask, None)
        written = torch.full((len(rows), 1), START)
        while len(rows) > 0:
            last = model.decoder(model.embed_ids(written), mask, memory)[:, -1]
            best = functional.linear(last, model.embed.weight).argmax(-1)
            done = (best == END) | (written.shape[1] > 2 * source.shape[1] + 10)
            for row, ids in zip(rows[done].tolist(), written[done, 1:].tolist(), strict=True):
                results[row] = ids
            written = torch.cat([written, best[:, None]], 1)
            rows, written, mask, memory = (x[~done] for x in (rows, written, mask, memory))
    return results


if __name__ == "__main__":
    work = Path(sys.argv[1])
    random.seed(1)
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    text = json.loads((work / "ids.json").read_text())
    trained = train(text["train.en"], text["train.de"], int(sys.argv[2]))
    with torch.inference_mode():
        (work / "translations.json").write_text(json.dumps(translate(trained, text["test2016.en"])))
