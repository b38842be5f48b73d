"""A library cannot be unloaded, so each test that loads one has a process of its own."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def in_new_process(work: Callable[[], Result]) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work).result()


def loaded_libraries() -> set[str]:
    """The names of those that serve as libNVVM."""
    return set(re.findall(r"/(lib\w*nvvm\.so\S*)", Path("/proc/self/maps").read_text()))
