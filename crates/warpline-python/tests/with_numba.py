"""Needs numba-cuda, nvJitLink, NVRTC and libNVVM, so it is run by name and not discovered."""

import math
import os
import unittest
from types import SimpleNamespace
from typing import Any
from unittest import mock

import warpline
from fresh import in_new_process, loaded_libraries
from test_compile import CALLS_LIBDEVICE

CAPABILITY = (9, 0)

NOTHING = b"""
.version 7.8
.target sm_90
.address_size 64
.visible .func (.param .b32 status) nothing(.param .b64 result) {
  st.param.b32 [status], 0;
  ret;
}
"""


def decorate() -> Any:
    """A plain kernel that calls libdevice, and PTX that must be linked in."""
    from numba import cuda

    nothing = cuda.declare_device("nothing", "void()", link=cuda.PTXSource(NOTHING))

    def kernel(values: Any) -> None:
        values[cuda.grid(1)] = math.cos(values[0])
        nothing()

    return cuda.jit(kernel)


def cubin_of(kernel: Any) -> bytes:
    """Takes the steps of a first launch, up to loading the code."""
    from numba import cuda, float32

    device = SimpleNamespace(compute_capability=CAPABILITY)
    cuda.dispatcher.get_current_device = lambda: device
    cuda.cudadrv.devices.get_context = lambda: SimpleNamespace(device=device)
    compiled = cuda.dispatcher._Kernel(kernel.py_func, (float32[::1],), **kernel.targetoptions)
    return bytes(compiled.library.get_cubin().code)


def before_importing() -> tuple[bytes, set[str]]:
    warpline.use_as_libnvvm()
    return cubin_of(decorate()), loaded_libraries()


def after_decorating() -> tuple[bytes, set[str]]:
    kernel = decorate()
    assert kernel.targetoptions["lto"]
    warpline.use_as_libnvvm()
    return cubin_of(kernel), loaded_libraries()


def after_compiling() -> None:
    from numba import cuda

    cuda.compile_ptx(lambda: None, (), cc=CAPABILITY)
    warpline.use_as_libnvvm()


def under_the_simulator() -> set[str]:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    warpline.use_as_libnvvm()
    return loaded_libraries()


class Numba(unittest.TestCase):
    def test_a_plain_kernel_is_compiled_and_linked(self) -> None:
        for order in before_importing, after_decorating:
            with self.subTest(order.__name__):
                cubin, libraries = in_new_process(order)
                self.assertEqual(libraries, {"libwarpline_nvvm.so"})
                self.assertIn(b".text.nothing", cubin)

    def test_after_a_kernel_it_is_too_late(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "is loaded already"):
            in_new_process(after_compiling)

    def test_libdevice_comes_from_nvidias_wheel(self) -> None:
        with mock.patch.dict(os.environ, clear=True):
            self.assertIn("ex2.approx", warpline.compile(CALLS_LIBDEVICE))

    def test_the_simulator_is_left_alone(self) -> None:
        self.assertEqual(in_new_process(under_the_simulator), {"libwarpline_nvvm.so"})
