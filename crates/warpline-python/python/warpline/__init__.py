"""Compiles LLVM IR to NVIDIA PTX, and stands in for libNVVM under Numba."""

from warpline._compile import CompileError, CompileWarning, Diagnostic, compile
from warpline._libnvvm import use_as_libnvvm

__all__ = ["CompileError", "CompileWarning", "Diagnostic", "compile", "use_as_libnvvm"]
