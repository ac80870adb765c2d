# SPDX-License-Identifier: GPL-2.0
"""why finds what was planted. This runs in a guest; SHOW=1 prints its text."""
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

from guest_culprits import CONTROL, cgroup, slow_ext4, spin, task
from harness import (CODETAG, ROOT, Background, Skip, codetag, contains, equal,
                     eventually, lacks, refused, run, show)

SCENES = "/proc/why_test"
INSTANCES = Path("/sys/kernel/tracing/instances")
LAST_CPU = os.cpu_count() - 1
# Its shell runs the other programs from memory, and not from the host's disk.
BUSYBOX = shutil.which("busybox", path="/dev/vm/busybox")
COUNT_TO = "i=0; while [ $i -lt {} ]; do i=$((i + 1)); done".format

subprocess.run(["insmod", f"{os.environ['MODULES']}/why_test.ko"], check=True)


def shell(command):
    subprocess.run(command, shell=True, check=True)


def script(text):
    return ["--", BUSYBOX, "sh", "-c", text]


def play(scene):
    Path(SCENES).write_text(scene)


def account(*args, status=0):
    run("why", "-f", "json", "-o", "why.json", *args, status=status)
    answer = json.loads(Path("why.json").read_text())
    equal(sum(cause["ns"] for cause in answer["causes"]), answer["wall_ns"])
    return answer


def time_of(causes, what):
    return sum(cause["ns"] for cause in causes if cause["what"] == what)


def verdict(cause):
    return cause["reason"], cause["blame"] or cause["task"]


def on_top(command, is_planted, status=0):
    """command(scale) plants a delay, which must outgrow a slow start-up."""
    CONTROL.write_text("defaults")
    for scale in 1, 3, 9:
        answer = account(*command(scale), status=status)
        causes, sums = answer["causes"], Counter()
        unknown = time_of(causes, "unknown") / answer["wall_ns"]
        assert unknown < 0.03, (unknown, answer["lost"], causes[:5])
        for cause in causes:
            sums[verdict(cause)] += cause["ns"]
        [(top, ns)] = sums.most_common(1)
        cause = next(cause for cause in causes if verdict(cause) == top)
        if is_planted(cause):
            show(f"{ns / answer['wall_ns']:.1%} planted, {unknown:.2%} "
                 f"unknown, at scale {scale}")
            if os.getenv("SHOW"):
                show(run("why", *command(scale), status=status).stdout)
            return cause
    raise AssertionError(causes[:5])


def via(cause):
    return " ".join(" ".join(step.values()) for step in cause["via"])


def test_git_commit_on_a_slow_disk():
    git = "git -C disk -c user.name=a -c user.email=a@b -c core.fsync=all"

    def command(scale):
        shell("dmsetup reload slow --table '0 32768 delay /dev/ram0 0 0 "
              f"/dev/ram0 0 {100 * scale}' && "
              "dmsetup resume --noudevsync --nolockfs slow")
        with open("disk/file", "a") as file:
            file.write("more\n")
        return ["--", *git.split(), "commit", "-qam", "fix"]

    with slow_ext4():
        shell(f"touch disk/file; {git} init -q --template= -b main && "
              "git -C disk add file")
        on_top(command, lambda cause: cause["blame"] == "disk:dm-0" and
               re.search("jbd2|ext4", cause["callsite"] + via(cause)))


def behind(holder, waiters, last):
    play("reset")
    return script(
        f"(printf holder >/proc/self/comm; echo {holder} >{SCENES}) &" +
        f" echo queue >{SCENES} &" * waiters + last)


def test_queue_behind_a_sleeping_holder():
    cause = on_top(lambda scale: behind(
        f"sleep {1000 * scale}", 4, f"usleep 100000; echo queue >{SCENES}"),
        lambda cause: (cause["task"], cause["blame"]) == ("holder", "timer"))
    contains(cause["callsite"], "hold_asleep[why_test]")
    contains(via(cause), "lock", "queue_up", "type:mutex")


def hog():
    os.sched_setaffinity(0, [LAST_CPU])
    spin()


def test_priority_inversion():
    chrt = shutil.which("chrt")
    with task("hog", hog):
        cause = on_top(lambda scale: behind(
            f"work {30 * scale}", 0,
            f"exec {chrt} -f 1 {BUSYBOX} sh -c 'echo queue >{SCENES}'"),
            lambda cause: (cause["task"], cause["blame"]) ==
            ("holder", "task:hog"))
    equal(cause["what"], "preempted")
    contains(via(cause), "type:mutex")


def test_quota():
    with cgroup("pod", cpu_max="10000 100000") as pod:
        cause = on_top(lambda scale: script(
            f"echo 0 >{pod}/cgroup.procs; {COUNT_TO(1500 * scale)}"),
            lambda cause: cause["what"] == "throttled")
    equal(cause["blame"], "quota:/pod")


def test_hog():
    with task("hog", hog):
        on_top(lambda scale: script(
            f"taskset -p {1 << LAST_CPU:x} $$ >/dev/null; renice 10 $$; "
            f"{COUNT_TO(1500 * scale)}"),
            lambda cause: cause["blame"] == "task:hog")


def test_memory_high():
    with cgroup("pod", memory_high="4M") as pod:
        cause = on_top(lambda scale: script(
            f"echo 0 >{pod}/cgroup.procs; exec awk 'BEGIN {{ "
            f"for (end = systime() + {3 * scale}; systime() < end;) "
            "kept[n++] = sprintf(\"%9999s\", n) }'"),
            lambda cause: cause["what"] == "reclaim")
    equal((cause["task"], cause["callsite"]), ("awk", "class:memcg"))


def test_pipeline_with_a_slow_producer():
    os.mkfifo("pipe")
    cause = on_top(lambda scale: script(
        "(printf producer >/proc/self/comm; for i in 1 2 3 4; do "
        f"usleep {250000 * scale}; echo; done) >pipe & "
        "exec dd if=pipe of=/dev/null status=none"),
        lambda cause: cause["blame"] == "timer")
    contains(via(cause), "pipe_read", "producer")


def test_client_of_a_slow_server_beside_a_bystander():
    def serve():
        while True:
            with listener.accept()[0] as client:
                time.sleep(int(client.recv(999).split()[1][1:]))
                client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener, \
            task("server", serve), task("hog", hog):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        on_top(lambda scale: ["--", BUSYBOX, "wget", "-qO-", f"{url}/{scale}"],
               lambda cause: (cause["task"], cause["blame"]) ==
               ("server", "timer"))


def test_make_with_one_slow_job():
    def command(scale):
        Path("Makefile").write_text(
            f"SHELL = {Path(BUSYBOX).with_name('sh')}\nall: a b slow c d e f\n"
            f"slow:; @usleep {2000000 * scale}; true\n"
            f"%:; @{COUNT_TO(300).replace('$', '$$')}\nMakefile:;\n")
        return ["--", "make", "-srj4"]

    cause = on_top(command, lambda cause: cause["blame"] == "timer")
    equal(cause["via"][0]["task"], "make")


def test_passes_on_the_status_and_leaves_nothing_behind():
    CONTROL.write_text("defaults; kind sleep off")
    before = CONTROL.read_text()
    text = run("why", "-f", "trace", *script("usleep 50000; exit 7"), status=7)
    slices = [event for event in json.loads(text.stdout)["traceEvents"]
              if event["ph"] == "X"]
    for one, other in zip(slices, slices[1:]):
        assert abs(one["ts"] + one["dur"] - other["ts"]) < 0.01, (one, other)
    assert any("nanosleep" in event["args"]["callsite"] for event in slices)
    equal(CONTROL.read_text(), before)
    equal(os.listdir(INSTANCES), [])


@contextmanager
def tracing():
    with Background(CODETAG, "why", "--", BUSYBOX, "sh", "-c",
                    "echo started; read line", stdin=subprocess.PIPE) as tool:
        equal(tool.stdout.readline(), "started\n")
        yield tool


def killed():
    with tracing() as tool:
        tool.kill()
    return INSTANCES / f"codetag-{tool.pid}"


def test_killed_run_stops_tracing_and_the_next_clears_it():
    with tracing() as live:
        left = killed()
        equal((left / "tracing_on").read_text(), "0\n")
        assert int((left / "buffer_size_kb").read_text()) < 64
        (INSTANCES / "codetag-mine").mkdir()
        run("flow", "-d", "1ms")
        (INSTANCES / "codetag-mine").rmdir()
        equal(os.listdir(INSTANCES), [f"codetag-{live.pid}"])
        contains(live.communicate("\n")[0], " took ")
    equal(os.listdir(INSTANCES), [])


def test_removing_the_package_unloads_after_a_killed_run():
    if not Path("/sys/module/latency_stats/initstate").exists():
        raise Skip("the statistics are built in")
    killed()
    for name, link in ("dkms", "true"), ("ischroot", "false"):
        Path(name).symlink_to(shutil.which(link))
    shell("rmmod tool_test 2>/dev/null; "
          f"PATH=$PWD:$PATH sh {ROOT}/packaging/dkms/prerm remove")
    assert not Path("/proc/latency").exists()
    shell(f"insmod {os.environ['MODULES']}/latency_stats.ko")


def test_work_items_are_named_where_addresses_are_hidden():
    setting = Path("/proc/sys/kernel/kptr_restrict")
    before = setting.read_text()
    setting.write_text("2")
    try:
        answer = account(*script(f"echo defer 100 >{SCENES}"))
    finally:
        setting.write_text(before)
    contains({cause["task"] for cause in answer["causes"]}, "work:nap_at_work")


def test_lost_events_are_counted_and_unknown():
    """The command stops the tool, so that the small buffer overflows."""
    answer = account("--buffer=8", *script(
        "kill -STOP $PPID; for i in $(seq 60); do usleep 1000; done; "
        "kill -CONT $PPID"))
    assert answer["lost"] and time_of(answer["causes"], "unknown"), answer


def test_service_by_pid_and_by_cgroup():
    def serve():
        threading.Thread(target=signal.pause).start()
        play("queue")

    def hold():
        play("deadlock 0")

    play("reset")
    # The wait begins before the run, and only this kind tells its owner.
    CONTROL.write_text("defaults; kind lock on")
    with cgroup("service") as group, task("holder", hold) as holder, \
            task("service", serve, group) as pid:
        eventually(lambda: f" {pid} service sleep " in pending(), pending)
        for target in ["-p", pid], ["--cgroup", "/service"]:
            answer = account(*target, "-d", "300ms")
            equal((answer["threads"], answer["idle_threads"]), (2, 1))
            equal(answer["wall_ns"] + answer["idle_ns"],
                  2 * answer["duration_ns"])
            equal(answer["causes"][0]["task"], "holder")
            contains(via(answer["causes"][0]), "sleep service queue_up")
        contains(show(codetag("why", "--pending", "func", "queue_up")),
                 f"held by holder (pid {holder})")
    CONTROL.write_text("defaults")


def test_outlier_live_and_from_a_recording():
    CONTROL.write_text("defaults; reset; kind sleep on; kind lock on; "
                       "kind lock module why_test threshold 100ms")

    def queued():
        subprocess.run(behind("sleep 1000", 0,
                              f"echo queue >{SCENES}; wait")[1:], check=True)
        return "longest" in Path("/proc/latency/outliers").read_text()

    eventually(queued, str)
    codetag("record", "-c", "1")
    which = ["why", "--outlier", "longest", "module", "why_test"]
    for source in [], ["-i", "codetag.rec"]:
        contains(show(codetag(*which, *source)), "type:mutex",
                 "held by holder", "holder (pid", "hold_asleep",
                 "woken by a timer")
    CONTROL.write_text("defaults")
    text = Path("codetag.rec").read_text()
    note = Path("/sys/module/why_test/notes/.note.gnu.build-id").read_bytes()
    contains(text, "version: 1.2", f"release={os.uname().release}\n",
             f"build id={note[16:].hex()} module=why_test\n")
    refused(["-k", shutil.which(CODETAG)], "another build")


def test_flow_keeps_old_threads_in_their_process():
    def naps():
        while True:
            play("sleep 20")

    def serve():
        threading.Thread(target=naps).start()
        signal.pause()

    with task("service", serve) as pid:
        eventually(lambda: len(os.listdir(f"/proc/{pid}/task")) == 2, str)

        def slices():
            text = run("flow", "-f", "json", "-d", "300ms", "kind", "sleep",
                       "func", "hold_asleep").stdout
            return [event for event in json.loads(text)["traceEvents"]
                    if event["ph"] == "X"]

        for event in eventually(slices, str):
            assert event["pid"] == pid != event["tid"], event


def pending():
    return Path("/proc/latency/pending").read_text()


@contextmanager
def unloaded():
    """Hangs that begin in here began before anybody watched."""
    if not Path("/sys/module/latency_stats/initstate").exists():
        raise Skip("the statistics are built in")
    shell("rmmod tool_test 2>/dev/null; rmmod latency_stats")
    try:
        yield
    finally:
        shell(f"insmod {os.environ['MODULES']}/latency_stats.ko")


def is_stuck(pid, function):
    return function in Path(f"/proc/{pid}/stack").read_text()


def hang_of(pid):
    """The paragraph about a task, and the remarks."""
    *hangs, remarks = show(codetag("why", "--pending")).split("\n\n")
    [hang] = [hang for hang in hangs if f"(pid {pid})" in hang]
    lacks(hang, "up to ?")
    return hang + remarks


def deadlock(beginning):
    """The paragraph about it, and the pids of its tasks."""
    play("reset")
    with ExitStack() as tasks:
        with beginning:
            pids = [tasks.enter_context(task(name, lambda: play(scene)))
                    for name, scene in [("ab", "deadlock 0"),
                                        ("ba", "deadlock 1"),
                                        ("victim", "queue")]]
            for pid in pids:
                eventually(lambda: is_stuck(pid, "queue_up") and "State:\tD" in
                           Path(f"/proc/{pid}/status").read_text(), str)
        return hang_of(pids[0]), pids


@contextmanager
def writers(stop, go, function):
    def write():
        with open(f"disk/{os.getpid()}", "wb", buffering=0) as file:
            file.write(b"x")
            os.fsync(file.fileno())

    with ExitStack() as tasks:
        shell(stop)
        try:
            pids = [tasks.enter_context(task("writer", write))
                    for _ in range(2)]
            eventually(lambda: all(re.search(function, Path(
                f"/proc/{pid}/stack").read_text()) for pid in pids), str)
            yield pids
        finally:
            shell(go)


def check_other_hangs(beginning):
    with slow_ext4():
        with ExitStack() as hang:
            with beginning():
                pids = hang.enter_context(writers(
                    "fsfreeze -f disk", "fsfreeze -u disk", "mnt_want_write"))
            contains(hang_of(pids[0]), "frozen file system", ": 2 tasks")
        with ExitStack() as hang:
            with beginning():
                pids = hang.enter_context(writers(
                    "dmsetup suspend --nolockfs --noudevsync slow",
                    "dmsetup resume --noudevsync slow", "ext4|jbd2"))
            eventually(lambda: f" {pids[0]} writer " in pending(), pending)
            contains(hang_of(pids[0]), "The device slow is suspended")
    with cgroup("ice") as ice, task("job", signal.pause, ice) as pid:
        with beginning():
            (ice / "cgroup.freeze").write_text("1")
            eventually(lambda: "frozen 1" in
                       (ice / "cgroup.events").read_text(), str)
        contains(hang_of(pid), "Frozen: 1 task", "is frozen, in cgroup /ice")


def test_pending_deadlock():
    CONTROL.write_text("defaults; kind lock on")
    text, pids = deadlock(ExitStack())
    CONTROL.write_text("defaults")
    cycle, rest = text.split("Behind them:")
    contains(cycle, "deadlock: 3 tasks", f"held by ab (pid {pids[0]})",
             f"held by ba (pid {pids[1]})", "deadlock+0x")
    contains(rest, f"victim (pid {pids[2]})")


def test_pending_frozen_file_system_suspended_device_and_frozen_cgroup():
    check_other_hangs(ExitStack)


def test_pending_hangs_that_began_before_the_module_was_loaded():
    text, pids = deadlock(unloaded())
    contains(text, f"ab (pid {pids[0]})", f"ba (pid {pids[1]})", "deadlock+0x",
             "for a mutex whose owner is not known", "kind lock on")
    lacks(text, "held by")
    check_other_hangs(unloaded)
