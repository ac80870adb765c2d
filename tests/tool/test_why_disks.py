# SPDX-License-Identifier: GPL-2.0
"""The critical path past the device, on made-up schedules."""
from harness import contains, equal, lacks
from schedule import Schedule

FSYNC = "vfs_fsync_range;do_fsync via:schedule on=file:/db/wal"


def culprits(schedule):
    return [[cause.get(key) for key in ("task", "cgroup", "on")]
            for cause in schedule.replay()["causes"]]


def behind_dd():
    s = Schedule("db").sleep("db", FSYNC + " disk=vda", "D")
    s.share("db", 48, "task:dd", "/backup").share("db", 24, "cgroup:/x", "/x")
    s.share("db", 8, "disk:vda").at(80).irq_wakes("db", "virtio", 0, 0)
    return s.run("db", 0)


def test_shares_replace_the_interrupt():
    s, both = behind_dd(), ["file:/db/wal", "disk:vda"]
    equal(culprits(s), [["dd", "/backup", both], [None, "/x", both],
                        [None, None, both]])
    equal(s.causes(), {"db sleep task:dd": 48, "db sleep cgroup:/x": 24,
                       "db sleep disk:vda": 8})
    contains(s.replay("text"), "60.0%  48.0ms  Waiting for fsync, for /db/wal "
             "on disk vda, behind dd in /backup\n")


def test_what_no_share_covers_keeps_its_cause():
    s = Schedule("db").sleep("db", FSYNC, "D").share("db", 30, "disk:vda")
    equal(s.at(40).irq_wakes("db", "virtio", 0, 0).run("db", 0).causes(),
          {"db sleep disk:vda": 30, "db sleep irq:virtio": 10})


def test_a_limit_replaces_the_worker_that_let_the_request_go():
    s = Schedule("dd", "kworker").sleep("dd", FSYNC, "D")
    # The kernel's clock has the sleep a little shorter than the trace has.
    s.sleeps["dd"] = s.sleeps["dd"][0], 1
    s.share("dd", 99, "quota:/limited").at(100).wake("dd", "kworker", 0)
    equal(s.causes(), {"dd sleep quota:/limited": 100})
    equal(culprits(s)[0][:2], [None, "/limited"])
    contains(s.replay("text"), "on disk vda, at the I/O limit of /limited\n")
    lacks(s.replay("text"), "kworker", "CPU quota")


def test_a_path_through_a_helper_ends_at_the_owners():
    s = Schedule("db", "jbd2").sleep("jbd2", "__wait_on_buffer", "D")
    s.share("jbd2", 60, "task:dd", "/backup").share("jbd2", 20, "task:a", "/a")
    s.at(40).sleep("db", FSYNC, "D")
    s.at(80).irq_wakes("jbd2", "virtio", 1, 1).run("jbd2", 1)
    equal(s.wake("db", "jbd2", 0).causes(), {
        "db running": 40, "db > jbd2 sleep task:dd": 30,
        "db > jbd2 sleep task:a": 10})
    equal(culprits(s)[1], ["dd", "/backup", ["file:/db/wal", "disk:vda"]])


def test_a_task_is_no_rival_to_itself_through_a_helper():
    for rival, cgroup, expected in [
            ("disk:vda", "", {"disk:vda": 80}),
            ("cgroup:/db", "/db", {"disk:vda": 80}),
            ("task:db", "/other", {"task:db": 80}),
            ("task:dd", "/db", {"task:db": 48, "task:dd": 32})]:
        s = Schedule("db", "jbd2").sleep("jbd2", "__wait_on_buffer", "D")
        s.share("jbd2", 48, "task:db", "/db").share("jbd2", 32, rival, cgroup)
        s.sleep("db", FSYNC + " disk=vda cgroup=/db", "D")
        s.at(80).irq_wakes("jbd2", "virtio", 1, 1).run("jbd2", 1)
        equal(s.wake("db", "jbd2", 0).causes(),
              {f"db > jbd2 sleep {blame}": ms
               for blame, ms in expected.items()})


def test_the_file_outranks_the_futex_on_the_way_to_it():
    s = Schedule("a", "b").sleep("b", FSYNC, "D").share("b", 9, "disk:vda")
    s.sleep("a", "futex_wait via:schedule held:futex on=futex:0x10")
    s.at(9).irq_wakes("b", "virtio", 1, 1).run("b", 1).at(10).wake("a", "b", 0)
    equal([on for *_, on in culprits(s)],
          [["file:/db/wal", "disk:vda"], ["futex:0x10"]])


def test_a_wait_for_work_has_its_peer():
    peer = "socket:tcp:10.0.0.7:5432"
    s = Schedule("proxy").sleep("proxy", f"sk_wait_data on={peer}")
    s.at(50).irq_wakes("proxy", "eth0", 0, 0).run("proxy", 0)
    equal(s.replay("json", "threads")["idle"][0]["on"], [peer])
    contains(s.replay("text", "threads"), f" (on {peer})\n")


def test_many_files_are_one_line_and_have_a_limit():
    s = Schedule("tar")
    for n in range(4200):
        s.sleep("tar", f"filemap_read on=file:/a b\\{n}", "D")
        s.share("tar", 1, "disk:vda").at(n + 1)
        s.irq_wakes("tar", "virtio", 0, 0).run("tar", 0)
    found = s.replay()["causes"]
    equal((len(found), found[0]["on"]), (4097, ["disk:vda"]))
    contains([cause["on"][0] for cause in found], "file:/a b\\101")
    contains(s.replay("text"), "100.0%   4.20s  Waiting for a page read, on "
             "disk vda, partly for /a\\040b\\134")
