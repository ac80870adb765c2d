# SPDX-License-Identifier: GPL-2.0
"""From a slow request to its line and its culprit's, under the shipped rules.

This runs in a guest, with what make-programs has built in $PROGRAMS.
"""
import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from guest_service import CONTROL, pending_has, service
from harness import (CODETAG, PATIENCE, ROOT, Background, codetag, contains,
                     equal, lacks, run, show)

PROGRAMS = Path(os.environ["PROGRAMS"])
SCENES = PROGRAMS / "slow-requests"
SERVER_C = ROOT / "samples/server/server.c"
SCENES_C = ROOT / "tests/tool/slow-requests.c"


def frame(source, func, mark):
    """That of the first line with the mark, from the function's start on."""
    lines = source.read_text().splitlines()
    start = next(n for n, line in enumerate(lines) if f"{func}(" in line)
    number = next(n for n in range(start, len(lines)) if mark in lines[n])
    return f"{func} {source.name}:{number + 1}"


WAITER = frame(SERVER_C, "lookup", "pthread_mutex_lock")
HOLDER = frame(SERVER_C, "rebuild_cache", "pthread_mutex_unlock")


def serve(*command):
    """Runs the server for one rebuild, and gives the label of the slowest."""
    text = subprocess.check_output([*command, "1"], text=True,
                                   timeout=PATIENCE)
    return max(re.findall(r"(\S+) took (\d+) ms", text),
               key=lambda slow: int(slow[1]))[0]


def answer(*options):
    return json.loads(run("why", "-fjson", *options).stdout)


def stacks(top):
    """The late task's, and all that its causes have."""
    return top["user_stack"], [
        each for cause in top["causes"]
        for each in cause.get("user_stack", [])]


def has_both_lines(top):
    own, culprits = stacks(top)
    contains(own, WAITER)
    contains(culprits, HOLDER)


def build_id(path):
    data = Path(path).read_bytes()
    return data.split(b"\3\0\0\0GNU\0", 1)[1][:20].hex()


@functools.cache
def night():
    """One recording for most tests. Its stacks are unwound only as it ends."""
    folder = Path(tempfile.mkdtemp())
    (folder / "root").mkdir()
    shutil.copy(SCENES, folder / "root/app")
    shutil.copy(PROGRAMS / "server", folder / "replaced")
    shutil.copy(PROGRAMS / "stripped", folder / "stripped")
    script = "mount -t tmpfs none root && " \
        f"cp {PROGRAMS}/server root/app && exec root/app 600"
    with contextlib.ExitStack() as outliving, service():
        for scene in "fork", "kernel", "program":
            subprocess.run([SCENES, scene], check=True, timeout=PATIENCE)
        labels = dict(exited=serve(PROGRAMS / "server"),
                      replaced=serve(folder / "replaced"),
                      stripped=serve(folder / "stripped"))
        (folder / "replaced").unlink()
        shutil.copy(SCENES, folder / "replaced")
        contained = outliving.enter_context(
            Background("unshare", "-m", "sh", "-c", script, cwd=folder))
        labels["contained"] = contained.stdout.readline().split()[0]
    shutil.move("log", folder)
    return folder, labels


def recorded(scene):
    """The options that find its request."""
    folder, labels = night()
    return "--label", labels.get(scene, scene), "-i", folder / "log"


def test_sample_server_after_it_has_exited():
    _, label, *log = options = recorded("exited")
    top = answer(*options)
    has_both_lines(top)
    equal((top["kind"], top["label"]), ("request", label))
    contains(show(codetag("why", *options)),
             f"{WAITER}, calling pthread_mutex_lock\n", HOLDER)
    contains(show(codetag("why", *log)), "The slowest request took")
    contains(codetag("export", "-ffolded", *log, "kind", "isleep"),
             f";{WAITER};")


def test_replaced_program_gets_no_line_of_another_build():
    own, culprits = stacks(answer(*recorded("replaced")))
    lacks(" ".join(own + culprits), SCENES_C.name, SERVER_C.name)
    contains(" ".join(own), f"build-id:{build_id(PROGRAMS / 'server')}")


def test_stripped_program_gets_its_lines_later():
    text = show(codetag("why", *recorded("stripped")))
    path = night()[0] / "stripped"
    assert len(re.findall(rf"{path}\+0x\w+ build-id:{build_id(path)}",
                          text)) >= 4, text
    shutil.copy(PROGRAMS / "server", path)
    has_both_lines(answer(*recorded("stripped")))


def test_program_in_another_mount_namespace():
    has_both_lines(answer(*recorded("contained")))


def running(top):
    return max((cause for cause in top["causes"] if "ran" in cause),
               key=lambda cause: cause["ns"])["ran"]


def test_running_says_where():
    contains(show(codetag("why", *recorded("fork"))),
             "Running: slow-requests, in the system call fork\n")
    ran = running(answer(*recorded("kernel")))
    equal(ran["syscall"], "read")
    contains(ran["stack"], "vfs_read")
    contains(show(codetag("why", *recorded("program"))),
             "Running: slow-requests, in spin_in_program\n")


def test_hang_has_both_stacks_and_no_secret_is_recorded():
    secret = "hunter2-" * 4
    waits = frame(SCENES_C, "wait_for_lock", "/* waits */")
    holds = frame(SCENES_C, "hold_lock", "/* holds */")
    lets_go = frame(SCENES_C, "hold_lock", "/* lets go */")

    CONTROL.write_text("defaults; reset; kind request on; ledger on; "
                       "threshold 100ms")
    with Background(SCENES, "lock", stdin=subprocess.PIPE,
                    env=dict(SECRET=secret)) as program:
        pending_has("held:mutex")
        time.sleep(1)
        codetag("record", "-c1", "-o", "without.rec")
        CONTROL.write_text("user_stacks on")
        codetag("record", "-c2", "-I10ms")
        contains(codetag("pending"), waits, holds)
        contains(show(codetag("why", "--pending", "-i", "codetag.rec")),
                 waits, holds)
        program.communicate(timeout=PATIENCE)
    codetag("record", "-c2", "-I10ms", "--append")
    contains(show(codetag("why", "--label=lock")), waits, lets_go)
    contains(subprocess.check_output(
        ["setpriv", "--bounding-set=-sys_ptrace", CODETAG, "outliers",
         "--label=lock"], text=True), "no user stack: reading one takes")
    CONTROL.write_text("defaults")
    lacks(Path("without.rec").read_text(), "user_frame")
    # Both formats have the same lines. The last snapshot has only the longest.
    text = Path("codetag.rec").read_text()
    lacks(text, secret[:8], secret[:8].encode().hex(), " bytes=", " regs=")
    contains(text.rsplit("\nsnapshot\n", 1)[1], "func=wait_for_lock",
             "func=hold_lock")


def test_traced_command_says_where_it_ran():
    run("why", "-fjson", "-o", "why.json", "--", SCENES, "kernel")
    ran = running(json.loads(Path("why.json").read_text()))
    equal(ran["syscall"], "read")
    contains(ran["stack"], "vfs_read")
    contains(show(codetag("flow", "kind", "request", "--", SCENES, "program")),
             "[slow-requests] func:serve name:scene")
