import os
import pickle
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import warpline

CRATES = Path(__file__).parents[2]

KERNEL = """\
define ptx_kernel void @scale(ptr %p, float %x) {
  %y = fdiv float 3.0, %x
  store float %y, ptr %p
  ret void
}
"""

CALLS_LIBDEVICE = """\
declare float @__nv_cbrtf(float)
define float @root(float %x) {
  %y = call float @__nv_cbrtf(float %x)
  ret float %y
}
"""


def write_toolkit(root: Path, answer: str) -> None:
    libdevice = root / "nvvm/libdevice/libdevice.10.bc"
    libdevice.parent.mkdir(parents=True)
    libdevice.write_text(f"define float @__nv_cbrtf(float %x) {{\n  ret float {answer}\n}}\n")


class Compile(unittest.TestCase):
    def test_text(self) -> None:
        ptx = warpline.compile(KERNEL, arch="sm_90")
        self.assertIn(".target sm_90", ptx)
        self.assertIn(".entry scale(", ptx)

    def test_bitcode(self) -> None:
        bitcode = (CRATES / "warpline-ir/tests/bitcode/implied_byval.7.bc").read_bytes()
        self.assertIn(".func takes(", warpline.compile(bitcode))

    def test_flags(self) -> None:
        self.assertIn("div.rn.f32", warpline.compile(KERNEL))
        self.assertIn("div.approx.ftz.f32", warpline.compile(KERNEL, flags=["--fast-math"]))

    def test_an_error_has_its_place(self) -> None:
        with self.assertRaises(warpline.CompileError) as raised:
            warpline.compile(KERNEL.replace("float %y,", "float %z,"))
        [diagnostic] = raised.exception.diagnostics
        self.assertEqual((diagnostic.level, diagnostic.line, diagnostic.column), ("error", 3, 15))
        self.assertRegex(str(raised.exception), "^<stdin>:3:15: error: .*`%z`")
        # As from a pool of processes.
        self.assertEqual(pickle.loads(pickle.dumps(raised.exception)).diagnostics, [diagnostic])

    def test_a_warning_is_pythons(self) -> None:
        with self.assertWarnsRegex(warpline.CompileWarning, "`@far` is used but defined nowhere"):
            ptx = warpline.compile("declare void @far()\n@table = global ptr @far")
        self.assertIn(".extern .func far", ptx)

    def test_wrong_usage(self) -> None:
        with self.assertRaisesRegex(ValueError, "sm_1"):
            warpline.compile(KERNEL, arch="sm_1")
        with self.assertRaisesRegex(ValueError, "--fastest"):
            warpline.compile(KERNEL, flags=["--fastest"])

    def test_libdevice_is_a_wheels_unless_a_toolkit_is_named(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            write_toolkit(Path(folder, "nvidia/cu13"), "1.0")
            write_toolkit(Path(folder, "named"), "2.0")
            with mock.patch.object(sys, "path", [folder, *sys.path]):
                with mock.patch.dict(os.environ, clear=True):
                    self.assertIn(str(0x3F800000), warpline.compile(CALLS_LIBDEVICE))
                with mock.patch.dict(os.environ, CUDA_HOME=f"{folder}/named"):
                    self.assertIn(str(0x40000000), warpline.compile(CALLS_LIBDEVICE))
