"""Puts warpline in the place of NVIDIA's libNVVM."""

import ctypes
import functools
import os
from importlib.util import find_spec
from pathlib import Path

_LIBRARY = Path(__file__).with_name("libwarpline_nvvm.so")
_SONAME = "libnvvm.so.4"


def use_as_libnvvm() -> None:
    """Has all of this process that asks for libNVVM get warpline, and Numba ask it for PTX.

    Call it before Numba compiles its first kernel. Calling it again does nothing.

    Raises `RuntimeError`, and changes nothing, if NVIDIA's library is loaded already.
    """
    if _is_loaded(_SONAME) and not _is_loaded(str(_LIBRARY)):
        raise RuntimeError(
            f"NVIDIA's {_SONAME} is loaded already and cannot be replaced: "
            "call warpline.use_as_libnvvm() before the first kernel is compiled"
        )
    _install()


def _is_loaded(library: str) -> bool:
    try:
        ctypes.CDLL(library, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


@functools.cache
def _install() -> None:
    ctypes.CDLL(str(_LIBRARY), ctypes.RTLD_GLOBAL)
    if find_spec("numba_cuda"):
        _turn_off_numbas_lto()


def _turn_off_numbas_lto() -> None:
    """Only NVIDIA's library can write LTO IR, which `@cuda.jit` asks for if nvJitLink is there.

    The decorator decides that at once, and may have run already. So the choice is overruled where
    a kernel's code is linked. nvJitLink still links it, as PTX.
    """
    from numba.cuda import config

    # The simulator compiles nothing, and cannot import the code generator.
    if config.ENABLE_CUDASIM:
        return
    from numba.cuda.codegen import CUDACodeLibrary

    CUDACodeLibrary._lto = property(lambda _library: False, lambda _library, _wanted: None)
