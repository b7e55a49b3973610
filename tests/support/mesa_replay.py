"""A program in place of the emulator. It borrows guest.py's loop and replays recorded reports.

The macro CASE picks a report or a fault. Each start and build is logged as a line of JSON.
"""

import json
import os
import re
import runpy
import signal
import sys
import time
from pathlib import Path

SETTINGS = {}  # each copy has its own written in
ABORT = """MESA: error: export failed

thread '<unnamed>' panicked at ../src/gallium/frontends/rusticl/mesa/pipe/context.rs:647:50:
called `Option::unwrap()` on a `None` value
thread caused non-unwinding panic. aborting.
qemu: uncaught target signal 6 (Aborted) - core dumped"""


def log(event, **facts):
    with Path(SETTINGS["log"]).open("a") as file:
        file.write(json.dumps({"event": event, "pid": os.getpid(), **facts}) + "\n")


def misbehave(case):
    if case == "abort":
        print(ABORT, file=sys.stderr)
        os.abort()
    if case == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    while case == "slow" and not Path(SETTINGS["hurry"]).exists():
        time.sleep(0.01)


def serve():
    cache = Path(os.environ["MESA_SHADER_CACHE_DIR"])
    log("start", environment=dict(os.environ), warm=cache.is_dir())
    if SETTINGS["broken"]:
        sys.exit("libOpenCL.so.1: cannot open shared object file")
    (cache / "mesa_shader_cache" / "00").mkdir(parents=True, exist_ok=True)
    (cache / "mesa_shader_cache" / "00" / "builtins").touch()
    replies = json.loads(Path(SETTINGS["replies"]).read_bytes())

    def answer(request):
        if not request:
            return {"version": SETTINGS["version"]}
        options = request["options"]
        chosen = re.search(r"-DCASE=(\d+)", options)
        case = SETTINGS["cases"][int(chosen[1]) if chosen else 0]
        log("build", case=case, options=options)
        misbehave(case)
        reply = dict(replies.get(case, replies["f32"]))
        print(reply.pop("report"), end="", file=sys.stderr, flush=True)
        if case == "rejected":
            reply |= {"error": -11, "log": "input.cl:3:5: error: expected ';'\n"}
        return reply

    runpy.run_path(sys.argv[-1])["serve_requests"](answer)


if __name__ == "__main__":
    serve()
