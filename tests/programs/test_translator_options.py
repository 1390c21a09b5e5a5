"""weft-nmt's shape flags and heat maps, as a user meets them."""

import unittest
from xml.etree import ElementTree

from running import TranslatorTest, nmt

SHAPE = {
    "width": 48,
    "feed-forward": 64,
    "heads": 2,
    "encoder-layers": 1,
    "decoder-layers": 2,
    "norm": "post",
    "relative-positions": 3,
}
DROPOUTS = {"dropout": 0.01, "attention-dropout": 0.02, "activation-dropout": 0.03}


def flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


class TranslatorOptions(TranslatorTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.model = cls.folder / "trained"
        recipe = ["--epochs", 60, "--batch-tokens", 128, "--warmup", 40]
        cls.train("trained", *flags(SHAPE | DROPOUTS), *recipe).check_returncode()

    def draw(self, source, *more):
        return nmt("attention", "--model", self.model, "--source", source, *more)

    def labels(self, done):
        texts = ElementTree.fromstring(done.stdout).iter("{http://www.w3.org/2000/svg}text")
        return [text.text for text in texts]

    def test_learns_with_every_option(self):
        output = nmt("translate", "--model", self.model, stdin=self.source.read_bytes()).stdout
        self.assertGreater(float(nmt("bleu", self.target, stdin=output).stdout.split()[2]), 80)

    def test_each_flag_counts_and_the_saved_config_repeats_them(self):
        chosen = SHAPE | DROPOUTS | {"steps": 2}
        self.train("first", *flags(chosen))
        nmt(
            "train", "--config", self.folder / "first/config.toml", "--model", self.folder / "again"
        )
        self.assertTrue(self.weights("first") == self.weights("again"))
        for name in SHAPE | DROPOUTS:
            self.train(name, *flags({key: value for key, value in chosen.items() if key != name}))
            self.assertTrue(self.weights(name) != self.weights("first"), name)

    def test_init_takes_the_shape_and_new_dropouts(self):
        start = ["--init", self.model, "--steps", 1]
        self.train("kept", *start, "--lr", 0, "--heads", 2)
        self.assertTrue(self.weights("kept") == self.weights("trained"))
        self.train("tuned", *start)
        for name in DROPOUTS:
            self.train(f"tuned {name}", *start, f"--{name}", 0.5)
            self.assertTrue(self.weights(f"tuned {name}") != self.weights("tuned"), name)
        config = self.folder / "tuned/config.toml"
        nmt("train", "--config", config, "--model", self.folder / "tuned again")
        self.assertTrue(self.weights("tuned again") == self.weights("tuned"))

    def test_init_refuses_another_shape(self):
        done = self.train("misfit", "--init", self.model, "--heads", 3, "--norm", "pre")
        self.assert_fails(done, self.model, "heads 2, not 3; norm post, not pre")

    def test_bad_settings_are_refused_before_anything_is_made(self):
        bad = {
            "width": 0,
            "feed-forward": 10**9,
            "heads": 3,
            "encoder-layers": -1,
            "norm": "mid",
            "relative-positions": -1,
            "attention-dropout": 1,
            "activation-dropout": "nan",
        }
        for name, value in bad.items():
            self.assert_fails(self.train("never", f"--{name}={value}"), name, value)
        self.assertFalse((self.folder / "never").exists())

    def test_the_heat_map_is_of_the_models_own_translation(self):
        own = self.draw("two five")
        self.assertLessEqual({"▁two", "▁five", "▁zwei", "▁fünf", "</s>"}, set(self.labels(own)))
        self.assertEqual(
            own.stdout, self.draw("two five", "--target", "zwei fünf", "--layer", 0).stdout
        )
        for flag in (["--layer", 1], ["--head", 0], ["--target", "fünf zwei"]):
            other = self.draw("two five", *flag)
            self.assertEqual(sorted(self.labels(other)), sorted(self.labels(own)))
            self.assertNotEqual(other.stdout, own.stdout)

    def test_any_text_stays_text(self):
        labels = self.labels(self.draw("<&\x01😀", "--target", '"'))
        self.assertLessEqual({"<", "&", "<0x01>", "<0xF0>", '"'}, set(labels))

    def test_bad_requests_for_a_heat_map(self):
        self.assert_fails(self.draw("two", "--layer", 2), "no layer 2", "0 to 1")
        self.assert_fails(self.draw("two", "--head=-1"), "no head -1", "0 to 1")
        self.assert_fails(self.draw(" "), "source is blank")
        self.assert_fails(self.draw("two", "--target", ""), "target is blank")
        self.assert_fails(self.draw("caf\udce9"), "source is not UTF-8")
        self.assert_fails(self.draw("one " * 257), "257 subwords", "256")


if __name__ == "__main__":
    unittest.main()
