"""Copy the notebooks and the manual to a folder and start JupyterLab there."""

import hashlib
import json
import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mali_gemm_lab.core.resources import resource

# What each notebook looked like when it was copied, to tell an outdated copy from an edited one.
_RECORD = ".copied.json"
_MANUAL = "manual"
_CONNECTION = "mali_gemm_lab.cli.prompt_connection.PromptConnection"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        default="mali-gemm-lab-notebooks",
        metavar="FOLDER",
        help="where the copies go (default: %(default)s)",
    )
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    parser.add_argument(
        "--no-browser", action="store_true", help="print the address, and open no browser"
    )
    parser.add_argument("--port", type=int, help="the port on which JupyterLab listens")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def copy_notebooks(folder: Path) -> list[Path]:
    """Bring the folder up to date, leaving edited notebooks alone. Gives the notebooks in order."""
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / _RECORD
    try:
        copied = dict(json.loads(record.read_text()))
    except (FileNotFoundError, ValueError, TypeError):
        copied = {}
    notebooks = []
    for shipped in sorted(resource("notebooks").glob("*.ipynb")):
        copy = folder / shipped.name
        notebooks.append(copy)
        # JupyterLab follows no link out of its folder.
        content = shipped.read_bytes().replace(b"](../docs/", f"]({_MANUAL}/".encode())
        unedited = _digest(content), copied.get(shipped.name)
        if copy.exists() and _digest(copy.read_bytes()) not in unedited:
            print(f"kept {copy}: it was edited")
            continue
        copy.write_bytes(content)
        copied[shipped.name] = _digest(content)
    record.write_text(json.dumps(copied, indent=1))
    pages_only = shutil.ignore_patterns("scripts", "*.css")
    shutil.copytree(
        resource("docs"),
        folder / _MANUAL,
        ignore=pages_only,
        copy_function=shutil.copyfile,
        dirs_exist_ok=True,
    )
    return notebooks


def run(arguments: Namespace) -> None:
    folder = Path(arguments.folder).expanduser()
    first = copy_notebooks(folder)[0]
    print(f"The notebooks are in {folder}", flush=True)
    if arguments.copy_only:
        return
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{first.name}"]
    # These settings open the manual's pages as pages, and not as text to edit.
    command += [f"--LabApp.app_settings_dir={resource('data', 'jupyterlab')}"]
    command += [f"--ServerApp.kernel_websocket_connection_class={_CONNECTION}"]
    command += ["--no-browser"] if arguments.no_browser else []
    command += [f"--port={arguments.port}"] if arguments.port else []
    # Board images often have no other user.
    command += ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    os.chdir(folder)
    os.execv(sys.executable, command)
