"""Run a command with its input and output held back, as by a link: ROUND_TRIP_MS MB/S COMMAND..."""

import os
import queue
import subprocess
import sys
import threading
import time


def relay(source, target, delay_s, bytes_per_s):
    under_way = queue.SimpleQueue()

    def take():
        free_at = 0.0
        while data := os.read(source.fileno(), 2**16):
            time.sleep(max(free_at - time.monotonic() - delay_s, 0))  # a full link pushes back
            free_at = max(free_at, time.monotonic()) + len(data) / bytes_per_s
            under_way.put((free_at + delay_s, data))
        under_way.put(None)

    threading.Thread(target=take, daemon=True).start()
    with target:
        for due, data in iter(under_way.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            target.write(data)
            target.flush()


def main():
    link = float(sys.argv[1]) / 2000, float(sys.argv[2]) * 1e6
    far = subprocess.Popen(sys.argv[3:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    threading.Thread(target=relay, args=(sys.stdin, far.stdin, *link), daemon=True).start()
    relay(far.stdout, sys.stdout.buffer, *link)
    os._exit(far.wait())


if __name__ == "__main__":
    main()
