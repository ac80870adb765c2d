# SPDX-License-Identifier: GPL-2.0
"""Commits wait behind a backup, and one command says so, then or afterwards.

This runs in a guest. $CLUSTER is an archive from make-cluster.
"""
import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from guest_culprits import CGROUPS, MIB, cgroup
from guest_service import service
from harness import Background, codetag, contains, eventually, run

DATABASE = "/system.slice/postgresql.service"
BACKUP = "/system.slice/backup.service"
NULL_BLK = Path("/sys/kernel/config/nullb")
QUEUE = Path("/sys/block/sdb/queue")
MOUNT = Path("/srv")
DISK_MIB = 512
MKFS = {"ext4": "-F -E nodiscard,lazy_journal_init=1 -N 2000", "xfs": "-f -K"}
MOUNT_OPTIONS = {"ext4": "noinit_itable", "xfs": "defaults"}
AS_NOBODY = "setpriv --reuid nobody --regid nogroup --clear-groups".split()
CLIENTS = 4


def shell(command):
    subprocess.run(command, shell=True, check=True)


def program(name):
    return max(Path("/usr/lib/postgresql").glob("*/bin/" + name),
               key=lambda path: float(path.parts[-3]))


def inside(path, *command, **options):
    return Background(*command, **options, preexec_fn=lambda: Path(
        f"{CGROUPS}{path}/cgroup.procs").write_text("0"))


def slow_disk(stack):
    """Like a disk that seeks, it serves one request at a time, in 8 ms."""
    # Our own kernels have these built in.
    shell("[ -d /sys/module/null_blk ] || modprobe null_blk nr_devices=0")
    if not NULL_BLK.exists():
        shell(f"mount -t configfs none {NULL_BLK.parent}")
    folder = NULL_BLK / "sdb"
    folder.mkdir()
    stack.callback(folder.rmdir)
    for name, value in dict(size=DISK_MIB, memory_backed=1, blocksize=4096,
                            irqmode=2, completion_nsec=8 * 10**6,
                            max_sectors=2048, hw_queue_depth=1,
                            power=1).items():
        (folder / name).write_text(str(value))
    return "/dev/" + folder.name


def mapped(stack, disk):
    shell("[ -c /dev/mapper/control ] || modprobe dm-mod")
    shell(f"dmsetup create data --noudevsync --table "
          f"'0 {DISK_MIB << 11} linear {disk} 0' && dmsetup mknodes")
    stack.callback(shell, "dmsetup remove --noudevsync --retry data")
    return "/dev/mapper/data"


def mount(stack, filesystem, disk):
    shell(f"mkfs.{filesystem} -q {MKFS[filesystem]} {disk} && mount -t "
          f"{filesystem} -o {MOUNT_OPTIONS[filesystem]} {disk} {MOUNT}")
    stack.callback(shell, f"umount {MOUNT}")


def start_server(stack):
    data = MOUNT / "db"
    data.mkdir()
    shell(f"tar -C {data} -xf $CLUSTER && chown -R nobody {data} && sync")
    log = Path("server.log").absolute()
    server = stack.enter_context(inside(
        DATABASE, *AS_NOBODY, program("postgres"), "-D", data, "-h", "", "-k",
        data, cwd="/", stderr=stack.enter_context(log.open("w"))))
    stack.callback(server.stop, signal.SIGQUIT)
    eventually(lambda: "ready to accept" in log.read_text(), log.read_text)


def pgbench(transactions):
    subprocess.run([program("pgbench"), "--host", MOUNT / "db", "--username",
                    "bench", "--no-vacuum", "--builtin", "simple-update",
                    f"--client={CLIENTS}", f"--transactions={transactions}",
                    "postgres"], check=True, stdout=subprocess.DEVNULL)


def queue_in_order():
    """With small requests, even an emulated dd outruns the disk."""
    for name, value in {"scheduler": "mq-deadline", "nr_requests": 64,
                        "iosched/async_depth": 64, "iosched/fifo_batch": 0,
                        "iosched/write_expire": 0, "wbt_lat_usec": 0,
                        "max_sectors_kb": 32}.items():
        if (QUEUE / name).exists():
            (QUEUE / name).write_text(str(value))


def start_backup(stack):
    """Its pages are written by the kernel's workers, and never by itself."""
    ratio = Path("/proc/sys/vm/dirty_ratio")
    stack.callback(ratio.write_text, ratio.read_text())
    ratio.with_name("dirty_bytes").write_text(str(16 * MIB))
    stack.callback((MOUNT / "backup").unlink)
    stack.enter_context(inside(BACKUP, "dd", "if=/dev/zero", "bs=1M",
                               f"of={MOUNT}/backup", "count=300",
                               "status=none"))
    pending = Path("/proc/latency/pending").read_text
    eventually(lambda: re.search(rf"requests:\d\d .*{BACKUP}", pending()),
               pending)


def commits_behind_a_backup(filesystem, on_device_mapper=False):
    with contextlib.ExitStack() as stack:
        for path in os.path.dirname(DATABASE), DATABASE, BACKUP:
            stack.enter_context(cgroup(path[1:]))
        disk = slow_disk(stack)
        mount(stack, filesystem,
              mapped(stack, disk) if on_device_mapper else disk)
        start_server(stack)
        pgbench(1)
        queue_in_order()
        with service("2s"), contextlib.ExitStack() as backup:
            time.sleep(5)
            start_backup(backup)
            pgbench(8)

    text = codetag("why", "-i", "log")
    answer = json.loads(codetag("why", "-i", "log", "--format=json"))
    [database] = (each for each in answer["services"]
                  if each["cgroup"] == DATABASE)
    named = sum(cause["ns"] for cause in database["causes"]
                if cause.get("cgroup") == BACKUP
                and "disk:sdb" in cause.get("on", [])
                and any(re.fullmatch("file:/srv/db/pg_wal/[0-9A-F]{24}", each)
                        for each in cause["on"]))
    share = named / database["held_up_ns"]
    print(f"# the WAL, the disk and the backup have {share:.0%} of the wait")
    assert share >= 0.8, text
    contains(text, "/pg_wal/", "sdb", BACKUP)


def test_live_answers_name_the_backup():
    """The command has the name of the backup, and is another all the same."""
    commit = ["dd", "if=/dev/zero", f"of={MOUNT}/wal", "bs=4k", "count=3",
              "oflag=dsync", "status=none"]
    with contextlib.ExitStack() as stack:
        for path in os.path.dirname(BACKUP), BACKUP:
            stack.enter_context(cgroup(path[1:]))
        mount(stack, "ext4", slow_disk(stack))
        queue_in_order()
        subprocess.run(commit, check=True)
        stack.enter_context(service())
        start_backup(stack)
        answer = json.loads(run("why", "--format=json", "--", *commit).stdout)
        report = run("report", "--wide", "--blame", "--", *commit).stdout
    named = sum(cause["ns"] for cause in answer["causes"]
                if cause.get("cgroup") == BACKUP
                and cause.get("on") == [f"file:{MOUNT}/wal", "disk:sdb"])
    assert named > answer["wall_ns"] / 2, answer
    assert re.search(r"func:jbd2_log_wait_commit\n#.* waiting for dd\n",
                     report), report


def test_postgres_on_ext4():
    commits_behind_a_backup("ext4")


def test_postgres_on_xfs():
    commits_behind_a_backup("xfs")


def test_postgres_on_mapped_ext4():
    commits_behind_a_backup("ext4", on_device_mapper=True)


def test_postgres_on_mapped_xfs():
    commits_behind_a_backup("xfs", on_device_mapper=True)
