"""Tensors to and from NumPy and PyTorch: as .npy and safetensors files, and through DLPack."""

import itertools
import unittest
import weakref

import numpy as np
import torch
from bridge import TestCase, WeftError, op
from safetensors.torch import load_file, save_file

DTYPES = [
    getattr(torch, name)
    for name in ("float32", "float64", "float16", "bfloat16", "int32", "int64", "bool")
]
WIDENED = {"i1": "i4", "i2": "i4", "u1": "i4", "u2": "i4", "u4": "i8"}
SHAPES = [(), (1,), (5,), (3, 5), (2, 3, 5), (0,), (3, 0, 2), (2, 1, 2, 1, 2, 1, 2, 3)]


def random_bits(shape, code):
    """These reach NaNs and the ends of each range."""
    values = np.frombuffer(np.random.default_rng(1).bytes(8 * 48), code.replace("b1", "i1"))
    values = values > 0 if code == "b1" else values
    return values[: np.prod(shape, dtype=int)].reshape(shape)


def views(dtype):
    x = (torch.randn(4, 6, 5) * 50).relu().to(dtype)
    return [x, x.permute(2, 0, 1), x[1:, ::2, 3], x[2, 1].expand(3, 5), x[1, 2, 3], x[:, :0]]


class Exchange(TestCase):
    def assert_same(self, ours, theirs):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0, equal_nan=True)

    def test_npy_from_numpy(self):
        codes = ["f2", "f4", "f8", "i4", "i8", "b1", *WIDENED]
        for case in itertools.product(codes, SHAPES, "<>", "CF", (1, 2, 3)):
            code, shape, byte_order, layout, version = case
            x = random_bits(shape, code)
            with self.subTest(case), self.theirs.open("wb") as file:
                np.lib.format.write_array(file, x.astype(byte_order + code, layout), (version, 0))
                file.flush()
                expected = torch.from_numpy(x.astype(WIDENED.get(code, code)))
                self.assert_same(op("read_npy", self.theirs)[0], expected)

    def test_npy_that_weft_cannot_hold(self):
        for code in ("u8", "c8", "g", "U3", "S4", "M8[s]", "O", "f4,f4"):
            with self.theirs.open("wb") as file:
                np.save(file, np.zeros(2, code))
            with self.subTest(code), self.assertRaisesRegex(WeftError, "not supported|plain array"):
                op("read_npy", self.theirs)

    def test_npy_to_numpy(self):
        for x in itertools.chain(*map(views, DTYPES)):
            op("write_npy", self.ours, x)
            expected = x.float() if x.dtype == torch.bfloat16 else x
            self.assert_same(torch.from_numpy(np.load(self.ours)), expected)

    def test_safetensors_both_ways(self):
        for x in itertools.chain(*map(views, DTYPES)):
            op("write_safetensors", self.ours, x)
            self.assert_same(load_file(self.ours)["x"], x)
            save_file({"x": x.clone().contiguous()}, self.theirs, {"format": "pt"})
            self.assert_same(op("read_safetensors", self.theirs)[0], x)

    def test_dlpack_from_pytorch(self):
        for x in itertools.chain(*map(views, DTYPES)):
            self.assert_same(op("clone", x)[0], x)
            (back,) = op("identity", x)
            if x.numel():
                self.assertEqual((back.data_ptr(), back.stride()), (x.data_ptr(), x.stride()))

    def test_dlpack_to_pytorch(self):
        for dtype in DTYPES:
            x = views(dtype)[0][0]
            view, address = op("own_view", x)
            self.assertEqual((view.data_ptr(), view.stride()), (address.item(), (1, 5)))
            op("own_view", torch.zeros_like(x))  # would take the memory, had it been freed
            self.assert_same(view, x[:, 1:3].T)

    def test_dlpack_writes_are_shared(self):
        x = torch.zeros(3, 5)
        op("fill_with", x[1:, ::2].T, 7)
        self.assertEqual(x.tolist(), [[0] * 5, *[[7, 0, 7, 0, 7]] * 2])

    def test_dlpack_holds_memory_just_while_it_is_used(self):
        array = np.arange(5.0)
        alive = weakref.ref(array)
        shared = op("identity", array)
        del array
        self.assertIsNotNone(alive())
        del shared
        self.assertIsNone(alive())

    def test_dlpack_that_weft_cannot_hold(self):
        for x, cause in ((np.arange(5.0)[::-1], "stride"), (np.zeros(3, "u1"), "8 bits")):
            with self.assertRaisesRegex(WeftError, cause):
                op("identity", x)


if __name__ == "__main__":
    unittest.main()
