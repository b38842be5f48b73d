import re
import unittest
from pathlib import Path

from fresh import in_new_process, loaded_libraries

PAGE = Path(__file__).parents[3] / "docs/jit.md"


def follow_the_page() -> tuple[str, set[str]]:
    names = {"ir": "define ptx_kernel void @k() { ret void }"}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(block, names)  # noqa: S102
    return names["ptx"], loaded_libraries()


class Manual(unittest.TestCase):
    def test_its_examples_run(self) -> None:
        ptx, libraries = in_new_process(follow_the_page)
        self.assertIn(".target sm_90", ptx)
        self.assertEqual(libraries, {"libwarpline_nvvm.so"})
