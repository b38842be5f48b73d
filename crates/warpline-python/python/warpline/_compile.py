"""`compile`, which runs the command.

It does not call the library: once that is loaded it answers to libNVVM's name, and Numba would get
it unasked.
"""

import functools
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

_WRONG_USAGE = 2


@dataclass(frozen=True)
class Diagnostic:
    """An error or a warning, with its place if it has one."""

    level: Literal["error", "warning"]
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}: " if self.file else ""
        return f"{place}{self.level}: {self.message}"


class CompileError(Exception):
    """The IR cannot be compiled, and `diagnostics` says why."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class CompileWarning(UserWarning):
    """A warning about IR that did compile."""


def compile(ir: str | bytes, *, arch: str | None = None, flags: Sequence[str] = ()) -> str:
    """Gives the PTX for one module of LLVM text or bitcode.

    `arch` is a GPU such as `"sm_90"`; by default it is the module's, or else `sm_75`. `flags` are
    those of `warpline build`, such as `["-O1", "--fast-math"]`. libdevice is linked if it is used.

    Raises `CompileError` for bad IR, and `ValueError` for a wrong `arch` or flag.
    """
    target = [f"--arch={arch}"] if arch else []
    done = subprocess.run(
        [_program(), "build", "-", *target, *flags, "--emit=ptx", "--message-format=json"],
        input=ir.encode() if isinstance(ir, str) else ir,
        capture_output=True,
        env=_environment(),
        check=False,
    )
    messages = done.stderr.decode(errors="replace")
    if done.returncode == _WRONG_USAGE:
        raise ValueError(messages.partition("\n")[0].removeprefix("error: "))
    diagnostics = _diagnostics(messages)
    if done.returncode != 0:
        stopped = f"warpline ended with status {done.returncode}: {messages}"
        raise CompileError(diagnostics or [Diagnostic("error", stopped)])
    for diagnostic in diagnostics:
        warnings.warn(str(diagnostic), CompileWarning, stacklevel=2)
    return done.stdout.decode(errors="replace")


def _diagnostics(messages: str) -> list[Diagnostic]:
    events = (json.loads(line) for line in messages.split("\n") if line.startswith("{"))
    return [
        Diagnostic(it["level"], it["message"], it.get("file"), it.get("line"), it.get("column"))
        for it in events
        if it["event"] == "diagnostic"
    ]


@functools.cache
def _program() -> Path:
    """The command that came with this package, which need not be on the `PATH`."""
    [program] = (file for file in metadata.files("warpline") or () if file.name == "warpline")
    return Path(program.locate())


def _environment() -> dict[str, str]:
    """Has the command take libdevice from NVIDIA's wheels, unless the user names a toolkit."""
    environment = dict(os.environ)
    if not environment.get("CUDA_HOME") and not environment.get("CUDA_PATH"):
        pattern = "nvidia/*/nvvm/libdevice/libdevice.10.bc"
        libdevices = (found for folder in sys.path for found in sorted(Path(folder).glob(pattern)))
        if libdevice := next(libdevices, None):
            environment["CUDA_HOME"] = str(libdevice.parents[2])
    return environment
