# SPDX-License-Identifier: GPL-2.0
"""reasons against a real kernel. This runs in a guest: see run-guest."""
import os
import socket
import threading
import time
from pathlib import Path

from harness import codetag, eventually

CONTROL = Path("/proc/latency/control")


def block(*steps):
    """Gives each step a thread, and a moment to fall asleep."""
    threads = [threading.Thread(target=step) for step in steps]
    for thread in threads:
        thread.start()
        time.sleep(0.1)
    for thread in threads:
        thread.join()


def read_a_pipe(behind_splice):
    """splice() holds the pipe's mutex while it waits for the socket."""
    reader, writer = os.pipe()
    near, far = socket.socketpair()
    if behind_splice:
        block(lambda: os.splice(near.fileno(), writer, 1),
              lambda: os.read(reader, 1), lambda: far.send(b"x"))
    else:
        block(lambda: os.read(reader, 1), lambda: os.write(writer, b"x"))
    os.close(reader)
    os.close(writer)
    near.close()
    far.close()


def test_mutex_of_a_pipe_is_not_its_data():
    def told():
        read_a_pipe(behind_splice=True)
        read_a_pipe(behind_splice=False)
        stuck = codetag("reasons", "kind", "sleep")
        assert "data in a pipe" not in stuck, stuck
        return "pipe's mutex" in stuck and \
            "data in a pipe" in codetag("reasons", "kind", "isleep")

    CONTROL.write_text("defaults; reset; kind *sleep on")
    try:
        eventually(told, lambda: codetag("reasons"))
    finally:
        CONTROL.write_text("defaults")
