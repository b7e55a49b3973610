"""Collect the lab's warnings, which from a background thread would appear in no cell."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from mali_gemm_lab.formats.remedies import GIVE_A_BASE, GIVE_A_RUN

_CATCHING = threading.RLock()  # the warnings' filters are shared between threads
_REMEDIES = {
    GIVE_A_BASE: "upload the model, or a tuner file that ACL saved",
    GIVE_A_RUN: (
        "list the layers with `mali-gemm-lab shapes MODEL --target GPU --sample INPUTS.npz "
        "> shapes.csv`, and upload that file"
    ),
}


@contextmanager
def warnings_into(notes: list[str]) -> Iterator[None]:
    """Warnings, and any ValueError, advise what can be done in a view."""
    with _CATCHING, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except ValueError as error:
            if (reworded := _for_a_view(error)) != str(error):
                error.args = (reworded,)
            raise
        finally:
            notes += [_for_a_view(item.message) for item in caught if item.category is UserWarning]


def _for_a_view(message: object) -> str:
    text = str(message)
    for remedy, in_a_view in _REMEDIES.items():
        text = text.replace(remedy, in_a_view)
    return text
