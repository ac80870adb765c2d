# SPDX-License-Identifier: GPL-2.0
"""Runs codetag record over snapshots of our choosing, one at a time."""
import os
import subprocess
import tempfile
from pathlib import Path

from fixtures import MS, S, frame, row, snapshot
from harness import CODETAG, PATIENCE, Background, equal, eventually

FILES = ["outliers", "pending", "ledger", "histograms", "status"]


def ticking(second, *more, start=0, **fields):
    """A machine with one event of 1 ms in each second since start."""
    events = second - start
    return snapshot(row(1, [MS], gen=start + 1, count=events,
                        total_ns=events * MS,
                        buckets=f"999424-1015807:{events}"),
                    *more, now=second * S, **fields)


class Recorder(Background):
    """The kernel's files are pipes, so the tool waits for each snapshot."""

    def __init__(self, count, *args, wrapper=(), rules="", ledger=False):
        self.folder = Path(tempfile.mkdtemp(dir="."))
        (self.folder / "control").write_text(rules)
        self.files = [name for name in FILES if ledger or name != "ledger"]
        for name in self.files:
            os.mkfifo(self.folder / name)
        super().__init__(*wrapper, CODETAG, "record", "-I1us", "-c", count,
                         "--proc", self.folder, *args, stderr=subprocess.PIPE)

    def open(self, name):
        def attempt():
            assert self.poll() is None, self.stderr.read()
            try:
                return os.open(self.folder / name, os.O_WRONLY | os.O_NONBLOCK)
            except OSError:
                return None
        pipe = eventually(attempt, lambda: f"{name} is not read", pause=0.0002)
        os.set_blocking(pipe, True)
        return open(pipe, "w")

    def settle(self):
        """Waits until each thread sleeps, and not for the disk."""
        def states():
            return [path.read_text().rsplit(") ")[-1][0] for path
                    in Path(f"/proc/{self.pid}/task").glob("*/stat")]
        eventually(lambda: set(states() + states()) == {"S"}, states, 0.0002)

    def feed(self, *snapshots, before=None):
        """before() runs when all earlier snapshots have been dealt with."""
        for files in snapshots:
            for name in self.files:
                with self.open(name) as pipe:
                    if name == FILES[0] and files is snapshots[0] and before:
                        self.settle()
                        before()
                    pipe.write(files[name])

    def finish(self):
        errors = self.communicate(timeout=PATIENCE)[1]
        assert not self.returncode, errors
        return errors


def record(snapshots, *args, rules=""):
    snapshots = list(snapshots)
    with Recorder(len(snapshots), *(args or ["--dir", "log"]),
                  rules=rules, ledger="ledger" in snapshots[0]) as recorder:
        recorder.feed(*snapshots)
        equal(recorder.finish(), "")


def pack(snapshots, folder="log"):
    """What record --dir would write for them, ledger and all, at once."""
    Path(folder).mkdir()
    subprocess.run([Path(CODETAG).with_name("pack"), folder], check=True,
                   input="".join(map(frame, snapshots)), text=True)
