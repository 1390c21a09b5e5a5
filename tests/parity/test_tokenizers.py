"""Weft's reading of tokenizer.json against transformers' and the tokenizers package's."""

import json
import random
import shutil
import unicodedata
import unittest
from pathlib import Path

from bridge import TestCase, ask
from hub import FOLDERS, GPT2, LLAMA

# isort: split
from tokenizers import AddedToken, Regex, Tokenizer, pre_tokenizers, processors
from transformers import AutoTokenizer, PreTrainedTokenizerFast

PARTS = [
    *("Hello", " world", "don't", "I'LL", "we've", "'S", "’s", "antidisestablishmentarianism"),
    *(
        "naïve café",
        "e\u0301",
        "Straße",
        "İſK",
        "Привет",
        "γειά",
        "שָׁלוֹם",
        "مرحبا ١٢٣",
        "می\u200cروم",
    ),
    *(
        "नमस्ते",
        "ශ්\u200dරී",
        "สวัสดี",
        "你好，世界",
        "こんにちは",
        "안녕",
        "𝔘𝔫𝔦",
        "😀",
        "👩\u200d👩\u200d👧",
        "🇩🇪",
    ),
    *("0", "1234567", " 3.14", "m²", "½", "Ⅷ", "$", "...", "!?", "a_b(c){}", "https://x.y/z?q=1"),
    *(
        " ",
        "  ",
        "     ",
        "\t",
        "\n",
        "\n\n",
        "\r\n",
        "\v",
        "\f",
        "\x85",
        "\xa0",
        "\u2028",
        "\u3000",
    ),
    *("\u180e", "\u200b", "\ufeff", "\ufffd", "\0", "\x1c", "\x7f", "\xad", "Ġ", "\U0010ffff"),
    *("<|endoftext|>", "<|im_start|>", "<|im_end", "<|", "<tag>", "<tag>s"),
]
LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def varied_texts() -> list[str]:
    chance = random.Random(1)
    mixed = ["".join(chance.choices(PARTS, k=chance.randint(2, 12))) for _ in range(3000)]
    # The two sides' tables of letters may come from different releases of Unicode.
    old = [c for c in map(chr, range(0x30000)) if unicodedata.ucd_3_2_0.category(c)[0] != "C"]
    each = [
        "".join(f"{c}'s {c}1{c}.  {c}" for c in old[i : i + 50]) for i in range(0, len(old), 50)
    ]
    long = ["a" * 100_000, " " * 100_000 + "a", "ab" * 50_000, "1" * 100_000, "\n " * 50_000]
    return ["", *PARTS, *mixed, *each, *long]


TEXTS = varied_texts()


class Tokenizers(TestCase):
    def assert_same_ids(self, folder: Path, theirs: list[list[int]]) -> None:
        ours = ask(tokenizer=folder, encode=TEXTS)["ids"]
        differing = [text[:80] for text, a, b in zip(TEXTS, ours, theirs, strict=True) if a != b]
        self.assertFalse(differing[:5], f"{len(differing)} of {len(TEXTS)} texts differ")

    def test_ids(self) -> None:
        for name, folder in FOLDERS.items():
            with self.subTest(name):
                # AutoTokenizer would pass over the Digits step in SmolLM2's tokenizer.json.
                as_written = PreTrainedTokenizerFast.from_pretrained(folder)
                self.assert_same_ids(folder, as_written(TEXTS)["input_ids"])
                theirs = AutoTokenizer.from_pretrained(folder)
                ours = ask(tokenizer=folder)
                self.assertEqual(ours["begin"], theirs.bos_token_id)
                self.assertEqual(ours["end"], theirs.eos_token_id)

    def test_decoding(self) -> None:
        chance = random.Random(2)
        for name, folder in FOLDERS.items():
            with self.subTest(name):
                theirs = Tokenizer.from_file(str(folder / "tokenizer.json"))
                # The first ids are single bytes, which seldom make whole characters.
                lists = [chance.choices(range(280), k=6) for _ in range(20_000)]
                lists.append(list(range(theirs.get_vocab_size())))
                expected = theirs.decode_batch(lists, skip_special_tokens=False)
                self.assertTrue(ask(tokenizer=folder, decode=lists)["texts"] == expected)

    def test_a_byte_with_no_token_is_counted(self) -> None:
        theirs = AutoTokenizer.from_pretrained(FOLDERS[LLAMA])
        ours = ask(tokenizer=FOLDERS[LLAMA], encode=["a\x04b"])
        self.assertEqual((ours["ids"], ours["unknown"]), ([theirs.encode("a\x04b")], 1))

    def test_the_features_of_llama_3(self) -> None:
        """On GPT-2's vocabulary, with merges left out so that ignore_merges has an effect."""
        self.ours.mkdir()
        shutil.copy(FOLDERS[GPT2] / "config.json", self.ours)
        fields = json.loads((FOLDERS[GPT2] / "tokenizer.json").read_bytes())
        fields["model"] |= {"ignore_merges": True, "merges": fields["model"]["merges"][::2]}
        theirs = Tokenizer.from_str(json.dumps(fields))
        theirs.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(r"(?=\d{3}$)|(?<=é)"), "isolated"),  # empty matches
                pre_tokenizers.Split(Regex(LLAMA_3_WORDS), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        theirs.add_special_tokens(["<|im_start|>", "tag>s"])
        theirs.add_tokens([AddedToken("<tag>", normalized=True), "<tag>s"])
        start = ("<|im_start|>", theirs.token_to_id("<|im_start|>"))
        template = processors.TemplateProcessing("<|im_start|> $A", special_tokens=[start])
        theirs.post_processor = processors.Sequence([processors.ByteLevel(), template])
        theirs.save(str(self.ours / "tokenizer.json"))
        self.assert_same_ids(self.ours, [each.ids for each in theirs.encode_batch(TEXTS)])


if __name__ == "__main__":
    unittest.main()
