# SPDX-License-Identifier: GPL-2.0
"""why --outlier and why --pending, from the kernel's files and recordings."""
import re

from fixtures import (MS, S, WALL_OFFSET, cause, outlier, proc, recording, row,
                      snapshot)
from harness import codetag, contains, equal, lacks, refused

KINDS = "sleep", "isleep", "wakeup", "preempted", "throttled"
FSYNC = dict(kind="call", site="vfs_fsync_range", file=None, line=None,
             func=None, comm="git", stack="vfs_fsync_range;do_fsync")
SLOW_FSYNC = [
    outlier(2, "longest", duration_ns=800 * MS, **FSYNC),
    cause(2, 0, comm="git", duration_ns=790 * MS),
    cause(2, 1, pid=88, comm="jbd2/vda-8", duration_ns=770 * MS,
          site="__wait_on_buffer;kjournald2[jbd2]", blame="irq:virtio1-req.0")]


def why(*args):
    return codetag("why", *args, env=dict(TZ="UTC"))


def settings(*off):
    return [f"kind name={kind} state={'off' if kind in off else 'on'}"
            for kind in KINDS]


def test_bad_questions_get_one_line():
    for line, word in [
            ("--slow --pending", "only one"),
            ("--pending -- true", "only one"),
            ("-p 1", "-d TIME"), ("-p 0 -d 1s", "--pid"),
            ("-p 99999999 -d 1s", "no process"), ("--outlier 0", "its number"),
            ("--cgroup /no/such -d 1s", "no cgroup"),
            ("--outlier first", "last or longest"), ("--pending -d 1s", "-d"),
            ("--pending -f json", "text only"), ("-f csv -- true", "folded"),
            ("-f folded", "text or json"), ("--slow -f trace", "or folded"),
            ("kind wait", "no selector"), ("--cgroup=", "a unit"),
            ("kind wait -- true", "no selector"), ("-i x -p 1", "no trace")]:
        equal(refused(["why", *line.split()], word).stdout, "")


def test_outlier_is_told_with_its_causes_and_the_time_of_day():
    text = why("--outlier", "longest", proc(snapshot(
        outliers=[outlier(300), *SLOW_FSYNC], sites=settings("isleep"))))
    contains(text, "Outlier 2 began at 2027-01-15 08:00:03.000 UTC. "
             "git (pid 731) "
             "spent 800ms", "call vfs_fsync_range",
             "790ms  git (pid 731): Waiting for a journal commit",
             "waiting for jbd2/vda-8\n", "770ms  jbd2/vda-8 (pid 88): ",
             "woken by interrupt virtio1-req.0\n")
    lacks(text, "next time")


def test_a_wait_has_one_name_in_every_form():
    for name, kind, site, via in [
            ("Writing to a frozen file system", "sleep", "vfs_write",
             "percpu_rwsem_wait"),
            ("Waiting for a kernel mutex, in foo", "sleep", "foo;vfs_read",
             "mutex_lock"),
            ("Waiting for a CPU", "wakeup", "class:fair", None),
            ("Waiting for a CPU", "preempted", "class:fair", None),
            ("Throttled", "throttled", "class:fair", None)]:
        at = dict(kind=kind, site=site, via=via)
        option = proc(snapshot(
            row(1, [MS], **at), outliers=[
                outlier(1), cause(1, 0, comm="own", **at),
                outlier(2, pid=9, comm="other", file=None, line=None,
                        func=None, **at)],
            pending=[f"{S} 7 stuck {kind} {site} via:{via}"] if via else []))
        for comm in "own", "other":
            assert re.search(rf"{comm} \(pid \d+\): {name}",
                             why("--outlier", "1", option)), (comm, at)
        contains(codetag("reasons", option), f"%  {name}")
        assert not via or why("--pending", option).startswith(name), at


def test_a_past_wait_is_blamed_in_the_words_of_a_trace():
    """test_why has the same words from traces."""
    runnable = dict(site="class:fair", via=None)
    for words, fields in [
            ("Waiting for a CPU that hog had",
             dict(runnable, kind="preempted", blame="task:hog")),
            ("Throttled by the CPU quota of /pod",
             dict(runnable, kind="throttled", blame="quota:/pod")),
            ("Throttled by the CPU quota of /pod",
             dict(runnable, kind="wakeup", blame="quota:/pod")),
            ("Stopped by a signal, woken by sh",
             dict(kind="isleep", site="do_signal_stop;get_signal",
                  held="stopped", blame="task:sh"))]:
        contains(why("--outlier", "1", proc(snapshot(outliers=[
            outlier(1), cause(1, 0, **fields)]))), f"): {words}\n")


def test_outlier_is_picked_from_a_whole_recording():
    path = recording([
        snapshot(outliers=[outlier(1, duration_ns=S, comm="early")]),
        snapshot(outliers=[outlier(3), *SLOW_FSYNC]),
        snapshot(outliers=SLOW_FSYNC)])
    for args, seq in ("last", 3), ("longest", 1), ("2", 2), \
            ("last kind call", 2), ("longest func do_fsync", 2):
        contains(why("-i", path, "--outlier", *args.split()),
                 f"Outlier {seq} ")
    refused(["why", "-i", path, "--outlier", "4"], "no outlier 4")
    refused(["why", proc(snapshot()), "--outlier", "last"],
            "need a threshold")


def no_outlier_because(*args):
    """The reason, on which why and outliers must agree."""
    reason = refused(["why", "--outlier", "last", *args], "no outlier") \
        .stderr.strip().partition("; ")[2]
    contains(codetag("outliers", *args), f"# No outliers: {reason}.\n")
    return reason


def test_thresholds_that_nothing_crossed_are_not_asked_for():
    def at(now, threshold=100 * MS, **more):
        return snapshot(row(1, [MS] * now, threshold_ns=threshold),
                        row(2, [S] * now), now=now * S, **more)

    def sleep_is(state):
        return [f"kind name=sleep threshold_ns={S} state={state}"]

    none_crossed = "thresholds are set, and no event crossed one"
    path = recording([at(10), at(20), at(30, "off"), at(40, "off"),
                      at(50, "off")])
    since = f"--since=@{WALL_OFFSET // S + 45}"
    until = f"--until=@{WALL_OFFSET // S + 15}"
    for args in ([proc(at(10))], ["-i", path], ["-i", path, until],
                 ["-i", path, "func", "f1"], ["-i", path, "func", "quiet"],
                 [proc(at(10, "off", sites=sleep_is("on")), "no-row")]):
        equal(no_outlier_because(*args), none_crossed)
    for args in (["-i", path, since], ["-i", path, "func", "f2"],
                 [proc(at(10, "off", sites=sleep_is("off")))]):
        contains(no_outlier_because(*args), "need a threshold")
    flood = at(10, outliers=[outlier(999, func="f2", stack="f2")],
               lost_outliers_overwritten=743)
    contains(no_outlier_because(proc(flood), "func", "f1"), "have replaced")


def stall(seq, comm, start_ms, length_ms, type_="outlier", **fields):
    return outlier(seq, type_, **dict(
        comm=comm, pid=1000 + seq, start_ns=start_ms * MS, kind="wait",
        duration_ns=length_ms * MS, blame="irq:virtio1-req.0") | fields)


def meanwhile(*args):
    text = why("--outlier", "2", *args).partition("stalled meanwhile:\n")[2]
    return re.findall(r"([\d.]+)% +(\d+)ms  (\S+) \(pid (\d+)\): .*virtio1",
                      text)


def test_outlier_names_who_else_stalled_in_any_snapshot_of_its_boot():
    path = recording([
        snapshot(outliers=[stall(9, "old_boot", 3000, 800)], boot="b-0"),
        snapshot(outliers=[stall(1, "backup", 2000, 1400)], now=3500 * MS),
        snapshot(outliers=SLOW_FSYNC, now=4 * S),
        snapshot(outliers=[stall(3, "later", 3600, 900)], now=5 * S),
        snapshot(outliers=[stall(9, "new_boot", 3000, 800)], boot="b-2")])
    equal(meanwhile("-i", path), [("50.0", "400", "backup", "1001"),
                                  ("25.0", "200", "later", "1003")])


def test_other_tasks_wait_is_named_by_its_whole_stack():
    wait = outlier(
        3, pid=9, comm="db", duration_ns=700 * MS, kind="wait", file=None,
        line=None, site="folio_wait_bit_common+0x141",
        func="folio_wait_bit_common",
        stack="folio_wait_bit_common;folio_wait_writeback;do_fsync")
    option = proc(snapshot(outliers=[*SLOW_FSYNC, wait]))
    contains(why("--outlier", "2", option), "db (pid 9): Waiting for fsync")


def test_outlier_names_three_others_and_each_name_once():
    equal(meanwhile(proc(snapshot(outliers=[
        stall(3, "fourth", 3000, 100), stall(4, "worker", 3000, 500),
        stall(5, "worker", 3000, 600), stall(6, "worker", 3000, 400),
        stall(7, "third", 3000, 200), *SLOW_FSYNC,
        stall(1, "flooded_out", 3000, 400, "longest")]))), [
            ("75.0", "600", "worker", "1005"),
            ("50.0", "400", "flooded_out", "1001"),
            ("25.0", "200", "third", "1007")])


def test_outlier_leaves_out_its_own_path_idle_tasks_and_other_times():
    lacks(why("--outlier", "2", proc(snapshot(outliers=[
        stall(1, "before", 2000, 1000), stall(3, "git", 3000, 790, pid=731),
        stall(4, "jbd2/vda-8", 3000, 770, pid=88),
        stall(5, "idle", 3000, 800, kind="iwait"),
        stall(6, "after", 3800, 100), *SLOW_FSYNC]))), "meanwhile")


def test_last_outlier_is_that_of_the_last_boot():
    path = recording([snapshot(outliers=[outlier(9)]),
                      snapshot(outliers=[outlier(1), outlier(2)], boot="b-2")])
    contains(why("-i", path, "--outlier", "last"), "Outlier 2 ")


def test_outlier_names_the_rules_that_were_missing():
    def advice(*args):
        return re.findall(r"kind (\w+) on", why("--outlier", "last", *args))

    equal(advice(proc(snapshot(outliers=[outlier(1)],
                               sites=settings("sleep", "throttled")))),
          ["sleep", "throttled"])
    equal(advice("-i", recording([snapshot(
        row(1, [MS], kind="wakeup", site="class:fair"),
        outliers=[outlier(1), cause(1, 0)])])),
        ["isleep", "preempted", "throttled"])
    contains(why("--outlier", "last", "-i", recording([snapshot(
        outliers=[outlier(1)])])), "If they are off")
    contains(why("--outlier", "last", proc(snapshot(
        outliers=[outlier(1)], sites=settings()))), "time is unknown")


def locked(age, pid, comm, owner, func="foo_write"):
    return f"{age * S} {pid} {comm} sleep {func}[foo];vfs_write " \
        f"via:mutex_lock lock:mutex owner:{owner}"


def hangs(*pending, args=()):
    """Each paragraph of the answer, which a recording gives too."""
    files = snapshot(pending=pending)
    text = why("--pending", proc(files), *args)
    equal(why("--pending", "-i", recording([files]), *args), text)
    return text.rstrip().split("\n\n")


def test_pending_marks_a_cycle_and_only_a_cycle():
    deadlock, chain = hangs(
        f"{90 * S} 7 backup sleep foo_drain[foo];ksys_sync via:schedule",
        locked(80, 8, "first", 7), locked(70, 9, "second", 8),
        locked(50, 3, "victim", 1), locked(40, 1, "ab", 2, "lock_ab"),
        locked(40, 2, "ba", 1, "lock_ba"),
        f"{99 * S} 88 sh iwait fs/pipe.c:391 func:pipe_read")
    cycle, behind = deadlock.split("Behind them:")
    contains(cycle, "A deadlock: 3 tasks, for up to 50.0s", " lock_ba[foo]\n",
             "ab (pid 1) waits in lock_ab[foo] < vfs_write for a mutex "
             "held by ba (pid 2)")
    contains(behind, "victim (pid 3)")
    root, behind = chain.split("Behind it:")
    contains(root, "3 tasks, for up to 90.0s", "backup (pid 7)",
             " ksys_sync\n")
    contains(behind, "held by backup (pid 7)", "held by first (pid 8)")
    lacks(chain, "deadlock", "pipe")


def test_pending_with_an_owner_that_is_itself_idle_or_absent():
    own, idle, absent = hangs(
        locked(9, 1, "twice", 1), locked(8, 2, "a", 88), locked(7, 3, "b", 55),
        f"{99 * S} 88 sh iwait fs/pipe.c:391 func:pipe_read")
    contains(own, "A deadlock: 1 task,")
    contains(idle, "2 tasks, for up to 8.00s", "sh (pid 88) waits in fs/")
    contains(absent, "pid 55 is running", "held by pid 55")


def test_pending_groups_tasks_in_one_place_and_the_frozen():
    pending = [f"{9 * S} {pid} dd sleep vfs_write via:percpu_rwsem_wait "
               "approx:1 lock:percpu-rwsem-read"
               for pid in range(100, 130)] + \
        [f"{S} {pid} job sleep {site} via:schedule frozen:1"
         for pid, site in ((1, "do_nanosleep"), (2, "pipe_read"))]
    writers, frozen = hangs(*pending)
    contains(writers, "frozen file system", "30 tasks, for up to ~9.00s",
             "and 20 more")
    contains(frozen, "Frozen: 2 tasks", "job (pid 2) is frozen")
    equal(hangs(*pending, args=["func", "pipe_read"]), [frozen])
    equal(hangs(), ["# No task is stuck."])
