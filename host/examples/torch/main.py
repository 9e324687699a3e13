"""Hands PyTorch tensors to warpfold through DLPack. Usage: main.py LIBRARY"""

import ctypes
import sys
from ctypes import c_char_p, c_void_p, py_object, pythonapi

import torch

CAPSULE, USED = b"dltensor_versioned", b"used_dltensor_versioned"

pythonapi.PyCapsule_GetPointer.argtypes = [py_object, c_char_p]
pythonapi.PyCapsule_GetPointer.restype = c_void_p
pythonapi.PyCapsule_SetName.argtypes = [py_object, c_char_p]
pythonapi.PyCapsule_New.argtypes = [c_void_p, c_char_p, c_void_p]
pythonapi.PyCapsule_New.restype = py_object

library = ctypes.CDLL(sys.argv[1])
library.sum_and_scan.argtypes = [c_void_p, c_void_p]
library.sum_and_scan.restype = c_void_p


def sum_and_scan(x: torch.Tensor) -> torch.Tensor | None:
    """Scans `x` in place on the current stream and returns its sum, or None if it is refused."""
    # With -1, PyTorch orders nothing: the work follows on the same stream.
    capsule = x.__dlpack__(stream=-1 if x.is_cuda else None, max_version=(1, 0))
    tensor = pythonapi.PyCapsule_GetPointer(capsule, CAPSULE)
    pythonapi.PyCapsule_SetName(capsule, USED)
    result = library.sum_and_scan(tensor, torch.cuda.current_stream().cuda_stream)
    return torch.from_dlpack(pythonapi.PyCapsule_New(result, CAPSULE, None)) if result else None


def main() -> None:
    torch.manual_seed(0)
    for name, stream in [("default", torch.cuda.default_stream()), ("side", torch.cuda.Stream())]:
        with torch.cuda.stream(stream):
            # Small whole numbers add up exactly in any order.
            whole = torch.randint(-3, 4, (2001, 1001), device="cuda").float()
            x = whole[1:]
            first_row, sums = whole[0].clone(), x.flatten().cumsum(0)
            total = sum_and_scan(x)
            assert total is not None and total.is_cuda and total.item() == sums[-1].item()
            assert torch.equal(whole[1:].flatten(), sums) and torch.equal(whole[0], first_row)
            print(f"{name} stream: {x.numel()} elements scanned in place, sum {total.item()}")
    for wrong in [x.double(), x.t(), x.cpu()]:
        assert sum_and_scan(wrong) is None


if __name__ == "__main__":
    main()
