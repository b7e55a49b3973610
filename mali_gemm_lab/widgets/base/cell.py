"""The notebook cell in which a view was made."""

from collections.abc import Callable
from typing import Any

from IPython import get_ipython


def kernel_shell() -> Any:
    """IPython's shell if it serves a notebook, and otherwise None."""
    shell = get_ipython()
    return shell if hasattr(shell, "kernel") else None


def when_cell_is_replaced(action: Callable[[], object]) -> None:
    """Call `action` once the running cell runs again or is deleted, which takes its output away."""
    if (shell := kernel_shell()) is None:
        return
    request = shell.get_parent()
    # Some front ends give no ids.
    cell = request.get("metadata", {}).get("cellId") or request.get("content", {}).get("code")

    def check(info: Any) -> None:
        deleted = shell.get_parent().get("metadata", {}).get("deletedCells", [])
        if cell in (info.cell_id, info.raw_cell, *deleted):
            shell.events.unregister("pre_run_cell", check)
            action()

    if cell:
        shell.events.register("pre_run_cell", check)
