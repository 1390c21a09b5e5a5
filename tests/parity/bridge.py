"""Calls Weft in this process, through bridge.cpp. WEFT_BIN names the module's folder."""

import ctypes
import json
import os
import tempfile
import unittest
from pathlib import Path

import torch


def bind(function, result, *parameters):
    function.restype, function.argtypes = result, parameters
    return function


TEXT, ADDRESS, OBJECT = ctypes.c_char_p, ctypes.c_void_p, ctypes.py_object
FRESH, USED = b"dltensor", b"used_dltensor"  # a capsule keeps only a pointer to its name

module = ctypes.PyDLL(str(Path(os.environ["WEFT_BIN"]) / "libweft-bridge.so"))
answer = bind(module.weft_answer, TEXT, TEXT)
new_capsule = bind(ctypes.pythonapi.PyCapsule_New, OBJECT, ADDRESS, TEXT, ADDRESS)
address_in = bind(ctypes.pythonapi.PyCapsule_GetPointer, ADDRESS, OBJECT, TEXT)
rename = bind(ctypes.pythonapi.PyCapsule_SetName, ctypes.c_int, OBJECT, TEXT)


class WeftError(Exception):
    pass


def encode(value):
    if isinstance(value, Path | torch.dtype):
        return str(value)
    capsule = (value.detach() if torch.is_tensor(value) else value).__dlpack__()
    rename(capsule, USED)
    return {"dlpack": address_in(capsule, USED)}


def decode(fields):
    if "error" in fields:
        raise WeftError(fields["error"])
    if "dlpack" in fields:
        return torch.from_dlpack(new_capsule(fields["dlpack"], FRESH, None))
    return fields


def ask(**request):
    return json.loads(answer(json.dumps(request, default=encode).encode()), object_hook=decode)


def op(name, *arguments):
    return ask(op=name, arguments=arguments)["results"]


def differentiate(function, arguments):
    """PyTorch's results, a random upstream gradient for each, and the arguments' gradients."""
    arguments = [
        x.clone().requires_grad_(x.is_floating_point()) if torch.is_tensor(x) else x
        for x in arguments
    ]
    results = function(*arguments)
    results = [results] if torch.is_tensor(results) else list(results)
    upstream = [torch.randn_like(y) if y.requires_grad else None for y in results]
    for y, dy in zip(results, upstream, strict=True):
        if dy is not None:
            y.backward(dy, retain_graph=True)
    return results, upstream, [x.grad for x in arguments if getattr(x, "requires_grad", False)]


def worst_error(ours, theirs):
    """Among pairs of tensors, each relative to the largest of their elements. NaN is infinite."""
    errors = [0.0]
    for a, b in zip(ours, theirs, strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype), (a, b)
        if not torch.equal(a, b):
            errors.append(((a - b).abs().max() / b.abs().max()).nan_to_num(torch.inf).item())
    return max(errors)


class TestCase(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.ours, self.theirs = Path(folder.name) / "ours", Path(folder.name) / "theirs"
