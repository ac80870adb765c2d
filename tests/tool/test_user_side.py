# SPDX-License-Identifier: GPL-2.0
"""Labels, user stacks and where a task ran, as recordings have them."""
import json
from pathlib import Path

from browser import browsing
from fixtures import (HOSTILE_NAMES, MS, S, WALL_OFFSET, account, escape,
                      ledger, outlier, proc, record, recording, row, site,
                      snapshot)
from harness import (codetag, contains, equal, exported, lacks, refused,
                     table)
from recorder import pack
from schedule import HARDIRQ, Schedule

FUTEX = "futex_wait;do_futex;__x64_sys_futex"
MUTEX = dict(kind="isleep", site=FUTEX, via="schedule", held="mutex")
QUERY = dict(kind="request", file="app.c", line=88, module="app",
             func="serve", name="query")
FORK = "copy_page_range;dup_mmap;copy_process;kernel_clone;__do_sys_clone"
X86_64, READ, CLONE = "0xc000003e", 0, 56
APP = dict(build_id="a1" * 20, path="/srv/app")
LIBC = dict(build_id="c2" * 20, path="/usr/lib/x86_64-linux-gnu/libc.so.6")


def own(func, line, **fields):
    return dict(address=hex(0x1000 + line), **APP, func=func,
                file="/src/app.c", line=line) | fields


def libc(func=None, **fields):
    return dict(address="0x8912b", **LIBC, func=func) | fields


def stack(id_, *frames, places=(), **fields):
    head = dict(id=id_, pid=731, comm="worker", taken="waited") | fields
    return [record("user_stack", head),
            *(record("user_frame", dict(id=id_) | each) for each in frames),
            *(record("user_place", dict(id=id_) | each) for each in places)]


def with_frames(files, *stacks):
    lines = [line for each in stacks for line in each]
    return files | dict(frames="\n".join(
        ["latency_frames - version: 1.0", *lines, ""]))


WAITING = [libc(), libc("___pthread_mutex_lock"), own("lookup", 40),
           own("serve", 86), libc("start_thread"), libc()]
WAITER = stack(11, *WAITING)
HOLDER = stack(12, libc("__GI___pthread_mutex_unlock"),
               own("rebuild_cache", 13), own("main", 99), pid=730,
               comm="rebuilder", taken="let-go")
BEHIND = dict(at="task:rebuilder", at_cgroup="/app", via="isleep", via_row=8,
              at_stack=12)


def request(seq, *causes, type_="outlier", runs=(), **fields):
    causes = causes or [dict(ns=150 * MS, what="running", **BEHIND),
                        dict(ns=50 * MS, what="preempted", blame="task:cc1",
                             blame_cgroup="/ci", **BEHIND)]
    return [outlier(seq, type_, **dict(
        QUERY, comm="worker", cgroup="/app", label=f"trace-{seq}",
        duration_ns=sum(cause["ns"] for cause in causes), user_stack=11,
        stack="__x64_sys_ioctl;do_syscall_64") | fields),
        *account(seq, *causes, sites=[site(8, FUTEX, **MUTEX)]),
        *(record("ran", dict(seq=seq) | run) for run in runs)]


def machine(*outliers, second=10, **fields):
    return snapshot(row(1, [200 * MS] * second, **QUERY), now=second * S,
                    outliers=[line for each in outliers for line in each],
                    **fields)


def recorded(outliers, *stacks):
    return "-i", recording([with_frames(machine(outliers), *stacks)])


def answer(*args):
    return json.loads(codetag("why", "-fjson", *args))


def test_why_leads_from_the_waiters_line_to_the_holders():
    source = recorded(request(1), WAITER, HOLDER)
    text = codetag("why", "--outlier=1", *source)
    contains(text, "  label: trace-1\n"
             "  worker (pid 731) waited in\n"
             "    lookup app.c:40, calling pthread_mutex_lock\n"
             "    serve app.c:86\n\n",
             " rebuilder (pid 730) let go in\n",
             " rebuild_cache app.c:13, calling pthread_mutex_unlock\n")
    equal(text.count("rebuild_cache"), 1)
    lacks(text, "libc", "start_thread", "ioctl")
    listing = codetag("outliers", *source)
    contains(listing, "label: trace-1\n", "lookup app.c:40", "app.c:13")
    contains(codetag("why", "--outlier=1", "-ffolded", *source),
             "worker;serve app.c:86;lookup app.c:40;__x64_sys_futex;do_futex;"
             "futex_wait;rebuilder;main app.c:99;rebuild_cache app.c:13;")


def test_json_gives_a_cause_only_the_stack_of_its_culprit():
    top = answer("--outlier=1", *recorded(request(1), WAITER, HOLDER))
    equal(top["label"], "trace-1")
    equal(top["user_stack"][:3], [
        f"{LIBC['path']}+0x8912b build-id:{LIBC['build_id']}",
        f"___pthread_mutex_lock libc.so.6+0x8912b build-id:{LIBC['build_id']}",
        "lookup app.c:40"])
    running, preempted = top["causes"]
    equal(running["user_stack"][1:],
          ["rebuild_cache app.c:13", "main app.c:99"])
    equal((preempted["task"], preempted.get("user_stack")), ("cc1", None))
    equal(preempted["holder_user_stack"], running["user_stack"])


def test_frames_as_far_as_they_are_known():
    bare = stack(11, dict(address="0x11f0", **APP),
                 dict(offset="0x21f0", build_id="b3" * 20, path="/srv/old"),
                 dict(address="0x7f0012340010"), cut="generated-code")
    source = recorded(request(1), bare, ["user_stack id=12 cut=gone"])
    contains(codetag("why", "--outlier=1", *source),
             f"    /srv/app+0x11f0 build-id:{APP['build_id']}\n"
             f"    /srv/old+offset:0x21f0 build-id:{'b3' * 20}\n"
             "    0x7f0012340010\n    (ends here: that code was generated)\n",
             "(no user stack: the kernel keeps one for only")
    top = answer("--outlier=1", *source)
    equal((top["user_stack_cut"], top["causes"][0]["user_stack_cut"]),
          ("generated-code", "gone"))


def test_a_copy_of_the_files_has_no_stacks_and_says_so():
    copy = proc(machine(request(1), request(2, user_stack=None)))
    Path("proc/user_stacks").write_text("untouched")
    codetag("record", "-c1", copy)
    for source in [copy], ["-i", "codetag.rec"]:
        contains(codetag("why", "--outlier=1", *source), "label: trace-1",
                 "(no user stack: a copy of /proc/latency has none)",
                 "behind rebuilder")
    contains(codetag("why", "--outlier=2", copy), "user_stacks was off")
    equal(Path("proc/user_stacks").read_text(), "untouched")


def test_an_outlier_is_found_by_its_label():
    long = "x" * 127
    path = recording([
        machine(request(1), request(2, label="GET\\040/a"), second=10),
        machine(request(3, label=long, start_ns=15 * S), second=20)])
    for label, seq in ("trace-1", 1), ("GET /a", 2), (long + "cut off", 3):
        equal(answer("--label", label, "-i", path)["seq"], seq)
    equal(codetag("outliers", "--label=trace-1", "-i", path).count("began"), 1)
    contains(codetag("outliers", "--label=trace", "-i", path),
             "No outlier has that label")
    refused(["why", "--label=trace", "-i", path], "no outlier has that label")
    refused(["why", "--label=trace-1", "-i", path,
             f"--since=@{WALL_OFFSET // S + 12}",
             f"--until=@{WALL_OFFSET // S + 20}"], "in that time")
    refused(["why", "--label=a", "--slow"], "--label")
    refused(["why", "--label="], "bad --label")


def test_overview_leads_to_the_slowest_request():
    slow = request(2, dict(ns=900 * MS, what="running"), start_ns=12 * S)
    path = recording([machine(request(1), ledger=ledger()),
                      machine(slow, second=20, ledger=ledger())])
    _, said, command = codetag("why", "-i", path).splitlines()
    contains(said, "The slowest request took 900ms",
             "app.c:88 query serve [app], label trace-2")
    contains(codetag(*command.split()[1:]), "Outlier 2 began")


def test_every_snapshot_of_a_chain_has_the_stacks_of_the_longest():
    longest = request(1, type_="longest", start_ns=25 * S)
    later = with_frames(machine(longest, second=40), WAITER, HOLDER)
    # The second gives the reader lines that the third only repeats.
    pack([machine(second=10),
          with_frames(machine(second=30), WAITER, HOLDER), later])
    top = answer("--outlier=longest", "-i", "log")
    equal((len(top["user_stack"]), len(top["causes"][0]["user_stack"])),
          (len(WAITING), 3))


def running(*stacks, **run):
    source = recorded(request(1, dict(ns=400 * MS, what="running"), runs=[
        dict(samples=50, in_user=0, in_syscall=0) | run], user_stack=None),
        *stacks)
    return codetag("why", "--outlier=1", *source), \
        answer("--outlier=1", *source)["causes"][0].get("ran")


def test_running_in_a_system_call():
    call = dict(in_user=2, in_syscall=48, syscall=CLONE, abi=X86_64)
    text, ran = running(**call, stack=FORK)
    contains(text, "Running: worker, in the system call fork\n",
             " 96% of 50 samples in fork, most of them in copy_page_range < ")
    lacks(text, "in the program")
    equal(ran, dict(samples=50, in_user=2, in_syscall=48, syscall="fork",
                    stack=FORK))
    contains(running(**call, stack="copy_process;kernel_clone")[0],
             "in the system call clone\n")
    text, _ = running(in_user=10, in_syscall=20, syscall=READ, abi=X86_64,
                      stack="do_syscall_64;entry_SYSCALL_64_after_hwframe")
    contains(text, ", partly in the system call read\n",
             " 40% of 50 samples in read\n",
             " 40% of 50 samples elsewhere in the kernel\n",
             " 20% of 50 samples in the program\n")
    text, ran = running(samples=3, in_syscall=3, syscall=READ, abi=X86_64)
    contains(text, "Running: worker\n")
    equal(ran, None)


def test_running_in_the_program():
    def sampled(*places, top):
        return running(stack(21, own("serve", 86), places=places, taken="end"),
                       stack(22, top, own("parse", 30), taken="ran"),
                       in_user=50, places=21, user_stack=22)

    text, ran = sampled(own("hash", 5, count=4), own("sort", 8, count=3),
                        own("sort", 9, count=2), own("sort", 7, count=1),
                        top=own("sort", 8))
    contains(text, "Running: worker, in sort\n",
             "100% of 50 samples in the program, 60% of them in sort app.c:8")
    equal((ran["function"], ran["in_function"], ran["places"]),
          ("sort app.c:8", 6, 10))
    memcpy = libc("__memcpy_avx", count=9)
    contains(sampled(memcpy, top=libc("__memcpy_avx"))[0],
             ", in memcpy_avx, called by parse\n", "called by parse app.c:30")
    lacks(sampled(memcpy, top=own("sort", 8))[0], "called by")


def sampled_holder():
    """The frames come first, since the fuzzer ends a snapshot at "status"."""
    run = dict(at="task:rebuilder", samples=18, in_user=1, in_syscall=17,
               syscall=CLONE, abi=X86_64, stack=FORK, places=21)
    places = stack(21, own("main", 99), places=[own("main", 98, count=1)])
    return with_frames({}, WAITER, HOLDER, places) | \
        machine(request(1, runs=[run]), ledger=ledger())


def test_running_holder_says_where():
    text = codetag("why", "--outlier=1", "-i", recording([sampled_holder()]))
    contains(text, "behind rebuilder: Running, in the system call fork\n")
    equal(text.count("samples"), 1)


def test_trace_counts_the_samples_that_lie_on_the_path():
    def sample(s, ms, syscall, frames):
        s.at(ms).add("run", 1, HARDIRQ, s.pid("kv"), syscall + 1, 0, frames)

    s = Schedule("client", "kv")
    for ms in range(4, 100, 8):
        sample(s, ms, READ, "vfs_read;ksys_read")
    s.at(100).sleep("client", "pipe_read;vfs_read")
    for n, ms in enumerate(range(104, 184, 8)):
        sample(s, ms, CLONE, f"leaf{n % 3};{FORK}")
    s.at(184).wake("client", "kv", 0).at(190).exit("client").at(200)
    equal(s.causes(), {"client running": 106, "client > kv running": 84})
    for budget in 1, 10**9:
        own_time, waited = s.replay(budget=budget)["causes"]
        equal((own_time.get("ran"), waited["ran"]), (None, dict(
            samples=10, in_user=0, in_syscall=10, syscall="fork", stack=FORK)))
    contains(s.replay("text"), "Running: kv, in the system call fork\n")


def hang():
    waits = [f"{age} {pid} worker isleep {FUTEX} via:schedule held:mutex "
             "owner:730" for age, pid in ((9 * S, 731), (8 * S, 732))]
    return with_frames(
        machine(pending=waits), stack(0, *WAITING, taken="asked"),
        stack(0, *WAITING, taken="asked", pid=732),
        stack(0, libc("read"), own("reload", 60), taken="asked", pid=730,
              comm="rebuilder"))


def test_a_hang_has_the_waiters_stack_and_the_owners():
    source = "-i", recording([hang()])
    for text in codetag("pending", *source), \
            codetag("why", "--pending", *source):
        contains(text, "worker (pid 732) is in\n", "rebuilder (pid 730) is in")
        equal((text.count(" lookup app.c:40, calling pthread_mutex_lock\n"),
               text.count(" reload app.c:60, calling read\n")), (2, 1))
    equal(len(table(codetag("pending", *source))), 2)
    wait = exported(*source)["pending"][0]
    equal((wait["user_stack"][2], wait["owner_user_stack"][1]),
          ("lookup app.c:40", "reload app.c:60"))


def sleeps():
    """One sleep of 300 ms among three in the interval has a stack."""
    def sleep(seq, type_, start):
        return outlier(seq, type_, id=2, **MUTEX, file=None, line=None,
                       func=None, start_ns=start, duration_ns=300 * MS,
                       user_stack=11)

    def at(second, count, *outliers):
        return with_frames(snapshot(
            row(1, [200 * MS] * count, **QUERY),
            row(2, [300 * MS] * count, **MUTEX), now=second * S,
            outliers=outliers, pending=hang()["pending"].splitlines()[2:]),
            WAITER, HOLDER, hang()["frames"].splitlines()[1:])

    return [at(10, 1, sleep(1, "outlier", S)),
            at(20, 2, sleep(2, "outlier", 11 * S),
               *request(3, start_ns=11 * S), sleep(2, "longest", 11 * S)),
            at(30, 4, sleep(2, "longest", 11 * S))]


def test_folded_stacks_keep_their_sum():
    kernel = "__x64_sys_futex;do_futex;futex_wait;schedule"
    equal(codetag("export", "-ffolded", "-i", recording(sleeps()), "kind",
                  "isleep").splitlines(),
          [f"isleep;serve app.c:86;lookup app.c:40;{kernel} {300 * MS}",
           f"isleep;{kernel} {600 * MS}"])


def test_page():
    codetag("html", recording(sleeps()), "-o", "page.html")
    with browsing("page.html") as page:
        contains(page.one("#outliers"), "Label: trace-3", "lookup app.c:40",
                 "rebuild_cache app.c:13")
        contains(page.one("#pending"), "lookup app.c:40", "reload app.c:60")
        contains(page.each(".frame", "node.title"),
                 "lookup app.c:40: 300 ms, 33.3%", "all: 900 ms, 100.0%")


def test_labels_and_names_stay_text():
    for name in filter(None, HOSTILE_NAMES):
        source = recorded(
            request(1, label=escape(name)), HOLDER,
            stack(11, own(escape(name), 1, file=escape(name))))
        text = codetag("why", "--outlier=1", *source)
        equal(len(text.split("\n\n")[0].split("\n")), 5)
        lacks(text + codetag("outliers", *source), "\x1b", "\x07", "\t",
              "\x9b", "\u202e")
        equal({line.count(";") for line in codetag(
            "why", "--outlier=1", "-ffolded", *source).splitlines()}, {8})
    equal(answer("--outlier=1", *recorded(
        request(1, label=escape(b'a "b"\n'))))["label"], 'a "b"\n')
