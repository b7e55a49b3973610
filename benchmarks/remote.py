"""Checked points a second on MobileNetV2 through ssh and adb, against the same device used locally.

The links lead back to this machine, so the lab, ssh or adb and the kernels share its cores.
"""

import argparse
import os
import shlex
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

import mali_gemm_lab as lab

sys.path.append(str(Path(__file__).parents[1]))
from tests.support import remote_machines

PROBLEMS = lab.workload("mobilenet_v2")
CONFIGS = lab.space("reshaped_only_rhs", m0=[1, 2, 4, 8], n0=[4, 8, 16], k0=4)
ROUND_TRIP_MS, MB_PER_S = 5, 30


def links(stack, device):
    """Each way to the device, with what `device=` takes for it."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    for name in ("board", "phone"):
        (folder / name).mkdir()
    board = stack.enter_context(remote_machines.board(folder / "board", device))
    os.environ.update(board.environment)
    # The same server under another name, which is how the wrapper knows to slow the link.
    slow = [sys.executable, Path(__file__).with_name("slow_link.py"), ROUND_TRIP_MS, MB_PER_S]
    ssh = folder / "board/bin/ssh"
    remote_machines.write_script(
        folder / "bin/ssh",
        f'case "$*" in *" -- localhost "*) exec {shlex.join(map(str, slow))} {ssh} -4 "$@";; esac\n'
        f'exec {ssh} "$@"',
    )
    os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    found = {
        "local": device.platform,
        "local again": device.platform.lower(),  # another worker, which shows the noise
        "ssh, loopback": f"{board.address}#{device.platform}",
        f"ssh, {ROUND_TRIP_MS} ms and {MB_PER_S} MB/s": (
            f"{board.address.replace('127.0.0.1', 'localhost')}#{device.platform}"
        ),
    }
    if remote_machines.ADBD.exists():
        phone = stack.enter_context(remote_machines.phone(folder / "phone", device))
        os.environ.update(phone.environment)
        found["adb, loopback"] = f"{phone.address}#{device.platform}"
    return found


def timed_sweep(device):
    start = time.perf_counter()
    frame = lab.sweep(PROBLEMS, CONFIGS, target="g610", device=device, store=":memory:")
    if not (frame.status == "ok").all():
        sys.exit(f"Some points failed on {device}: {set(frame.reason)}")
    return len(frame) / (time.perf_counter() - start), frame.time_us.to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="part of the name of the one link to try")
    arguments = parser.parse_args()
    device = lab.device(arguments.device)
    with ExitStack() as stack:
        ways = links(stack, device)
        ways = {k: v for k, v in ways.items() if k == "local" or arguments.only in k}
        # The first round builds the programs.
        _, *rounds = (
            {name: timed_sweep(way) for name, way in ways.items()}
            for _ in range(arguments.rounds + 1)
        )
    rates = {name: np.median([one[name][0] for one in rounds]) for name in ways}
    times = {name: np.median([one[name][1] for one in rounds], axis=0) for name in ways}
    table = pd.DataFrame({"points a second": rates})
    table["against local"] = table["points a second"] / rates["local"]
    for label, share in (("times: p10", 0.1), ("median", 0.5), ("p90", 0.9)):
        table[label] = [np.quantile(times[name] / times["local"], share) for name in ways]
    print(f"On {device.info}, {len(times['local'])} points:\n{table.round(2)}")


if __name__ == "__main__":
    main()
