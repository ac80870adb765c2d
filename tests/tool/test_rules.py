# SPDX-License-Identifier: GPL-2.0
"""What --enable, --blame, --probe and hold write to control; codetag rules."""
from pathlib import Path

from fixtures import MS, kinds, ledger, proc, snapshot, split_row
from harness import codetag, contains, equal, lacks, refused, run, table

KALLSYMS = """\
0000000000000000 T __pfx_vfs_fsync
0000000000000000 T vfs_fsync
0000000000000000 T vfs_fsync_range
0000000000000000 t vfs_fsync_range.cold
0000000000000000 d vfs_fsync_data
0000000000000000 t ext4_sync_file.isra.0\t[ext4]
0000000000000000 t xfs_sync_file\t[xfs]
"""


def kernel(*rows, sites=None, **status):
    Path("kallsyms").write_text(KALLSYMS)
    Path("modules").write_text("ext4 1142784 1 - Live 0x0\n"
                               "xfs 2273280 0 - Live 0x0\n")
    option = proc(snapshot(*rows, sites=sites or kinds(), **dict(
        build="module", probes_limit=64) | status))
    Path("proc/control").write_text("")
    return option


def written():
    return [line for line in Path("proc/control").read_text().splitlines()
            if line]


def borrowed(option, *args):
    codetag(*args, option, "-d1ms")
    first, *rest = written()
    equal(first, "hold")
    return rest


def test_enable_splits_by_blame_only_for_people():
    equal(borrowed(kernel(), "report", "-e", "lock,timer,reclaim"),
          ["kind lock on", "kind lock split blame", "kind timer on",
           "kind reclaim on", "kind reclaim split cgroup"])
    equal(borrowed(kernel(), "export", "-e", "lock"), ["kind lock on"])


def test_blame_turns_on_all_that_makes_a_task_late():
    rules = borrowed(kernel(), "export", "-B")
    late = ["sleep", "wakeup", "preempted", "throttled", "lock"]
    equal([rule.split()[1] for rule in rules if rule.endswith(" on")],
          late + ["reclaim"])
    equal([rule.split()[1] for rule in rules if rule.endswith(" blame")],
          ["wait", "iwait"] + late)


def test_blame_for_disks_takes_the_ledger():
    lacks(borrowed(kernel(), "export", "-B"), "ledger on")
    contains(borrowed(kernel(ledger=ledger()), "export", "-B"), "ledger on")


def test_another_split_stays():
    option = kernel(split_row(1, [("cpu:0", [MS])], kind="sleep", site="f"),
                    sites=kinds(lock="task", wakeup="blame"))
    contains(run("-B", "-d1ms", option).stderr, "lock stays split by task",
             "sleep stays split by cpu")
    lacks(written(), "kind lock split blame", "kind sleep split blame")
    contains(written(), "kind lock on", "kind wakeup split blame")


def test_a_glob_means_the_kinds_that_the_kernel_has():
    equal(borrowed(kernel(), "export", "-e", "*irq*"),
          ["kind hardirq on", "kind softirq on"])
    refused([kernel(), "-d1ms", "-e", "*off"], "no kind that matches")


def test_command_does_not_inherit_the_held_file():
    own, tools = codetag(kernel(), "-B", "--", "sh", "-c",
                         "ls -l /proc/$$/fd; echo =; ls -l /proc/$PPID/fd"
                         ).split("\n=\n")
    lacks(own, "/control")
    contains(tools, "/control")


def test_probe_takes_globs_and_modules():
    equal(borrowed(kernel(), "--probe", "*vfs_fsync*"),
          ["probe vfs_fsync", "probe vfs_fsync_range"])
    equal(borrowed(kernel(), "--probe", "ext4_sync_file,xfs:*"),
          ["probe ext4:ext4_sync_file.isra.0", "probe xfs:xfs_sync_file"])
    equal(borrowed(kernel(), "--probe", "xfs.ko:xfs_sync_file()"),
          ["probe xfs:xfs_sync_file"])
    refused([kernel(), "-d1s", "--probe", "vfs_fsnyc"], "no function matches")
    refused([kernel(probes_limit=3), "-d1s", "--probe", "*"],
            "matches 4 functions", "takes 3")
    refused([kernel(), "--probe", "vfs_fsync"], "--probe needs time")


def test_first_release_is_read_and_gets_no_rule_for_one_run():
    option = proc(snapshot())
    for args in "-B", "--probe f", "-e sleep", "reasons":
        refused([*args.split(), option, "-d1s"], "update the module")
    equal(written(), [])
    codetag(option, "-d1ms")


def test_new_actions():
    option = kernel()
    for line in ("split blame cgroup 2 kind lock", "split comm", "probe name",
                 "unprobe xfs:xfs_sync_file"):
        codetag(*line.split(), option)
    equal(written(), ["kind lock split blame cgroup 2", "split comm",
                      "probe name", "unprobe xfs:xfs_sync_file"])
    refused(["probe", "f", "kind", "call"], "no selector")


def test_values_reach_the_kernel_as_one_word():
    option = kernel()
    codetag("threshold", "100", "ms", "module", "xfs.ko", option)
    codetag("off", "name", "\"'a b'\"", "file", "a.c:7", option)
    codetag("probe", "btrfs:f", "later", option)
    equal(written(), ["module xfs threshold 100ms",
                      r"file a.c line 7 name \047a\040b\047 off",
                      "probe btrfs:f later"])


def test_rule_for_code_that_the_kernel_lacks_gets_a_warning():
    option = kernel()
    for selector in ("module xfz", "kind sleep func vfs_fsnyc"):
        contains(run("off", *selector.split(), option).stderr, "no site")
    for selector in ("module xfs", "kind sleep func vfs_fsync"):
        codetag("off", *selector.split(), option)


def test_rules_lists_who_holds_what():
    option = kernel()
    contains(codetag("rules", option), "No rules")
    Path("proc/control").write_text(
        "# latency_control - version: 1.0\n"
        "module xfs kind wait threshold 10ms # 31 sites\n"
        "probe vfs_fsync # 1 sites held_pid:731 held_comm:a\\040b\n")
    equal([list(line.values()) for line in table(codetag("rules", option))],
          [["31", "-", "-", "module xfs kind wait threshold 10ms"],
           ["1", "731", "a\\040b", "probe vfs_fsync"]])


def test_hold_writes_a_file_s_rules_before_the_command_starts():
    option = kernel()
    Path("rules").write_bytes(b"\xef\xbb\xbf# caf\xc3\xa9\r\n\r\n"
                              b"  kind lock on # why\r\nprobe f; kind call on")
    seen = codetag("hold", "rules", option, "--", "sh", "-c",
                   "cat proc/control; exit 7", status=7)
    equal(seen.splitlines()[:3],
          ["hold", "kind lock on # why", "probe f; kind call on"])
    equal(written(), seen.splitlines()[:3])


def test_hold_refuses_before_it_changes_anything():
    option = kernel()
    Path("rules").write_bytes(b"kind lock on\n\nkind sleep on\0 off\n")
    refused(["hold", "rules", option, "--", "touch", "ran"], "rules:3: ")
    refused(["hold", "none", option], "cannot open none")
    refused(["hold", option], "expected codetag hold FILE")
    equal((written(), Path("ran").exists()), ([], False))
    Path("rules").write_text("kind lock on\n")
    refused(["hold", "rules", proc(snapshot())], "update the module")
    refused(["hold", "rules", "--proc=none"], "modprobe latency_stats")
