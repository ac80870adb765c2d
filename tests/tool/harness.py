# SPDX-License-Identifier: GPL-2.0
"""Runs the test_* functions of the named modules, each in an empty folder.

Usage: harness.py MODULE...   ONLY=TEXT runs the tests with TEXT in their name.
"""
import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CODETAG = os.environ.get("CODETAG", "codetag")
PATIENCE = 60


class Skip(Exception):
    pass


def equal(got, expected):
    assert got == expected, f"got {got!r}, expected {expected!r}"


def contains(text, *parts):
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def lacks(text, *parts):
    for part in parts:
        assert part not in text, f"{part!r} is in:\n{text}"


def near(got, expected, tolerance):
    assert abs(got - expected) <= tolerance * expected, \
        f"got {got}, expected {expected} within {tolerance:.0%}"


def run(*args, status=0, **options):
    done = subprocess.run([CODETAG, *map(str, args)], capture_output=True,
                          encoding="utf-8", timeout=PATIENCE, **options)
    assert done.returncode == status, \
        f"{args}: status {done.returncode}, not {status}:\n{done.stderr}"
    return done


def codetag(*args, **options):
    """The output of a run that has nothing to complain about."""
    done = run(*args, **options)
    equal(done.stderr, "")
    return done.stdout


def refused(args, *words, status=2, **options):
    """A run that fails with one line, which holds the words."""
    done = run(*args, status=status, **options)
    equal(done.stderr.count("\n"), 1)
    contains(done.stderr, "codetag: ", *words)
    return done


def show(text):
    if os.getenv("SHOW"):
        print(text, flush=True)
    return text


def exported(*args, **options):
    return json.loads(codetag("export", *args, **options))


def table(text):
    """The rows of a report, as dictionaries by the names in its header."""
    header, *lines = [line for line in text.splitlines()
                      if not line.startswith("#")]
    names = header.split()
    return [dict(zip(names, line.split(None, len(names) - 1)))
            for line in lines]


def eventually(condition, what, pause=0.05):
    """Waits for a true value, and returns it. what() describes a failure."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out: {what()}"
        time.sleep(pause)
    return value


class Background(subprocess.Popen):
    """A process that does not outlive its with block."""

    def __init__(self, *args, **options):
        options.setdefault("stdout", subprocess.PIPE)
        super().__init__(list(map(str, args)), encoding="utf-8", **options)

    def __exit__(self, *error):
        self.kill()
        return super().__exit__(*error)

    def stop(self, signal_number):
        self.send_signal(signal_number)
        return self.communicate(timeout=PATIENCE)[0]


def run_test(name, test):
    with tempfile.TemporaryDirectory(prefix="codetag-") as folder:
        os.chdir(folder)
        try:
            test()
            print(f"ok {name}", flush=True)
        except Skip as why:
            print(f"ok {name} # SKIP {why}", flush=True)
        except Exception:
            for line in traceback.format_exc().splitlines()[:100]:
                print("#", ascii(line[:400])[1:-1])
            print(f"not ok {name}", flush=True)
            return False
        finally:
            os.chdir("/")
    return True


def main(modules):
    # Started with &, we would hand an ignored SIGINT down to the tool.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    passed = True
    for module in modules:
        for name, test in vars(importlib.import_module(module)).items():
            title = f"tool: {module.split('_', 1)[1]}: " + \
                name[len("test_"):].replace("_", " ")
            if name.startswith("test_") and os.getenv("ONLY", "") in title:
                passed &= run_test(title, test)
    return 0 if passed else 1


if __name__ == "__main__":
    # The tests import this file by name, and must share its Skip.
    sys.exit(importlib.import_module("harness").main(sys.argv[1:]))
