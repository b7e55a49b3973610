import subprocess
import sys

import pytest

from docs.scripts import write_reference


@pytest.mark.parametrize("path", write_reference.PAGES, ids=lambda path: path.name)
def test_a_generated_page_matches_the_source(path):
    # In a new process, which has none of the families that other tests define.
    code = f"import write_reference as w; print(w.current_text(w.Path({str(path)!r})), end='')"
    current = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", code],
        cwd=path.parents[1] / "scripts",
        encoding="utf-8",
    )
    is_current = path.read_text(encoding="utf-8") == current
    assert is_current, f"{path.name} is out of date: run `make reference`"


def test_a_docstring_becomes_markdown_with_nothing_lost():
    def documented():
        """Add up.

        Args:
            values: The numbers, such
                as these: 1 and 2.
            **options: The rest.

        Returns:
            Their sum: a
            number.

        A closing remark.

        Raises:
            ValueError: There are none.
        """

    assert list(write_reference.docstring(documented)) == [
        "Add up.",
        "**Arguments:**",
        "- `values`: The numbers, such as these: 1 and 2.\n- `**options`: The rest.",
        "**Returns:** Their sum: a number.",
        "A closing remark.",
        "**Raises:**",
        "- `ValueError`: There are none.",
    ]
