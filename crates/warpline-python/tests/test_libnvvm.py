import ctypes
import subprocess
import tempfile
import unittest

import warpline
from fresh import in_new_process, loaded_libraries


def ask_by_nvidias_name() -> tuple[int, set[str]]:
    warpline.use_as_libnvvm()
    warpline.use_as_libnvvm()
    major = ctypes.c_int()
    ctypes.CDLL("libnvvm.so.4").nvvmIRVersion(ctypes.byref(major), None, None, None)
    return major.value, loaded_libraries()


def come_after_another_library() -> None:
    with tempfile.TemporaryDirectory() as folder:
        other = f"{folder}/other.so"
        link = ["cc", "-shared", "-xc", "/dev/null", "-Wl,-soname,libnvvm.so.4", "-o", other]
        subprocess.run(link, check=True)
        ctypes.CDLL(other)
    warpline.use_as_libnvvm()


def only_compile() -> set[str]:
    warpline.compile("define void @f() { ret void }")
    return loaded_libraries()


class UseAsLibnvvm(unittest.TestCase):
    def test_it_answers_to_nvidias_name(self) -> None:
        self.assertEqual(in_new_process(ask_by_nvidias_name), (2, {"libwarpline_nvvm.so"}))

    def test_it_says_when_it_is_too_late(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "NVIDIA's libnvvm.so.4 is loaded already"):
            in_new_process(come_after_another_library)

    def test_compile_does_not_imply_it(self) -> None:
        self.assertEqual(in_new_process(only_compile), set())
