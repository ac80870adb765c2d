# SPDX-License-Identifier: GPL-2.0
"""why without a mode: the ledger's sums, its incidents, and the one screen."""
import fcntl
import json
import os
import random
import re
import struct
import subprocess
import termios
from pathlib import Path

from fixtures import (MS, S, US, WALL_OFFSET, held, ledger, night, outlier,
                      proc, recording, row, site, snapshot)
from harness import (CODETAG, codetag, contains, equal, exported, lacks,
                     refused, run)
from recorder import pack, record

START = WALL_OFFSET + 100 * S
UTC = dict(TZ="UTC")
HOG = dict(by=("hog", "/batch"))
READ = site(7, "folio_wait_bit_common;filemap_fault;__do_fault",
            via="io_schedule")
MUTEX = site(8, "foo_write[foo];vfs_write", via="mutex_lock")
PLANTED = [
    ("/system.slice/db.service", (30, 50, 400 * MS),
     dict(by=("java", "/system.slice/backup.service"))),
    ("/pod", (60, 70, 700 * MS), dict(what="throttled", blame="quota:/pod")),
    ("/web", (80, 90, 600 * MS),
     dict(what="lock", row=8, by=("holder", "/cron"))),
    ("/cache/a", (100, 110, 500 * MS),
     dict(what="reclaim", blame="quota:/cache")),
    ("/audio", (110, 130, 50 * MS), dict(what="preempted", blame="rt-limit"))]


def why(*args):
    return codetag("why", *args, env=UTC)


def answer(*args):
    found = json.loads(run("why", "-fjson", *args).stdout)
    for name in "services", "incidents":
        totals = [each["held_up_ns"] for each in found[name]]
        equal(totals, sorted(totals, reverse=True))
        equal(totals, [sum(cause["ns"] for cause in each["causes"])
                       for each in found[name]])
    return found


def totals(*snapshots):
    return {service["cgroup"]: service["held_up_ns"] for service
            in answer("-i", recording(snapshots))["services"]}


def incidents(snapshots):
    return sorted((each["cgroup"], (each["from_unix_ns"] - START) / S,
                   (each["to_unix_ns"] - START) / S)
                  for each in answer("-i", recording(snapshots))["incidents"])


def at(second, *lines, rows=(row(1, [MS]),), **fields):
    state = {key: fields.pop(key) for key in ("gen", "since_ns")
             if key in fields}
    return snapshot(*rows, now=(100 + second) * S,
                    ledger=ledger(*lines, **state), **fields)


def follow(text):
    """Types each command that the text has; returns their outputs."""
    return [subprocess.run(
        ["sh", "-c", line.replace("codetag", CODETAG, 1)], check=True,
        capture_output=True, text=True, env=UTC).stdout
        for line in text.splitlines() if line.startswith("    codetag ")]


def test_one_screen_names_victims_culprits_and_times():
    text = why("-i", recording(night(140, *PLANTED, sites=[MUTEX])))
    assert len(text.splitlines()) < 24, text
    contains(
        text, "5 incidents from 2027-01-15 08:01:40 UTC to",
        "2027-01-15 08:02:10 UTC, for 20.0s: db.service lost 8.00s. 100.0%: "
        "Waiting for a CPU, behind java in /system.slice/backup.service\n",
        "08:02:40 UTC, for 10.0s: /pod lost 7.00s",
        "Throttled by the CPU quota of /pod\n",
        "kernel mutex, in foo_write[foo], behind holder in /cron\n",
        "at the memory limit of /cache\n", "the real-time limit")
    outputs = follow(text)
    equal(len(outputs), text.count(" lost ") - 1)
    contains(outputs[0], "/system.slice/db.service was held up for 8.00s")
    contains(outputs[2], "/web was held up for 6.00s", "foo_write[foo] < vfs")


def test_json_names_the_culprit():
    found = answer("-i", recording(night(140, *PLANTED, sites=[MUTEX])))
    equal((found["version"], found["lost"]), (1, 0))
    equal([[each["causes"][0].get(key) for key in
            ("what", "blame", "task", "cgroup")]
           for each in found["services"]],
          [["wakeup", "task:java", "java", "/system.slice/backup.service"],
           ["throttled", "quota:/pod", None, "/pod"],
           ["lock", "task:holder", "holder", "/cron"],
           ["reclaim", "quota:/cache", None, "/cache"],
           ["preempted", "rt-limit", None, None]])


def test_a_crowded_night_fits_a_narrow_screen_too():
    loads = [(f"/kubepods/pod{n}", (n * 20, n * 20 + 10, 100 * MS + n), HOG)
             for n in range(1, 30)]
    loads += [("/often", (n * 200, n * 200 + 10, S), HOG) for n in range(7)]
    path = recording(night(1400, *loads))
    text = why("-i", path)
    assert len(text.splitlines()) < 24, text
    contains(text, "36 incidents", "/kubepods/pod29 lost", "of 30 services")
    equal(text.count(": /often lost"), 1)
    equal(why("-i", path, "--top=0").count(" UTC, for "), 36)
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    subprocess.run([CODETAG, "why", "-i", path], stdout=theirs, check=True)
    os.write(theirs, b"END")
    shown = b""
    while b"END" not in shown:
        shown += os.read(ours, 65536)
    assert 15 < sum(max(1, -(-len(line) // 80))
                    for line in shown.splitlines()) <= 24, shown


def test_quiet_night_is_one_line():
    text = why("-i", recording(night(
        600, ("/db", (0, 600, MS), HOG),
        ("/busy", (200, 300, 300 * MS), dict(blame="idle")))))
    assert re.fullmatch("Quiet from .*: no incident.*\n", text), text


def test_hang_is_no_quiet_night():
    stuck = [f"{45 * S} 802 sync sleep foo_flush[foo];ksys_sync via:schedule"]
    idle = [f"{99 * S} 88 sh iwait fs/pipe.c:391 func:pipe_read"]
    ageless = [stuck[0].replace(str(45 * S), "-")]
    for words, snapshots in [
            ("STUCK still", [at(0), at(10, pending=stuck)]),
            ("an unknown time", [at(0, pending=ageless),
                                 at(10, pending=ageless)]),
            ("STUCK before a reboot",
             [at(0), at(10, pending=stuck),
              at(0, boot="b-2", wall=WALL_OFFSET + 200 * S)])]:
        text = why("-i", recording(snapshots))
        contains(text, words, "sync (pid 802)")
        lacks(text, "Quiet")
        contains(follow(text)[0], "sync (pid 802) waits in")
    contains(why("-i", recording([at(0, pending=stuck),
                                  at(10, pending=idle)])), "Quiet")


def test_steady_load_has_no_incident():
    dice = random.Random(1)
    for step, gain in [(10, lambda _: 3 * S),
                       (10, lambda _: dice.randrange(S, 6 * S)),
                       (1, lambda _: int(dice.expovariate(1) * 200 * MS)),
                       (10, lambda n: 2 * S * (n % 6 == 0))]:
        gains = list(map(gain, range(300)))
        equal(incidents(at(n * step, held(1, "/db", 1 + sum(gains[:n]), **HOG))
                        for n in range(300)), [])
    contains(why("-i", "test.rec"), "No incident", "/db lost")


def test_three_stalls_are_three_incidents():
    stalls = [("/db", (begin, begin + 7, 900 * MS), HOG)
              for begin in (22, 61, 112)]
    steady = "/db", (0, 140, 30 * MS), dict(what="sleep", row=7)
    for step, times in (1, [(22, 29), (61, 68), (112, 119)]), \
            (10, [(20, 30), (60, 70), (110, 120)]):
        equal(incidents(night(140, steady, *stalls, step=step, sites=[READ])),
              [("/db", *pair) for pair in times])


def test_stall_that_fills_the_life_of_a_service_or_of_a_recording():
    equal(incidents(night(3600, ("/job", (1000, 1030, S), HOG))),
          [("/job", 1000, 1030)])
    equal(incidents(night(12, ("/db", (0, 12, 5 * MS)),
                          ("/db", (2, 12, 800 * MS), HOG), step=1)),
          [("/db", 2, 12)])


def test_uneven_stall_is_one_incident():
    equal(incidents(night(600, *(
        ("/db", (100 + 10 * n, 110 + 10 * n, rate * MS), HOG)
        for n, rate in enumerate([100, 900, 200, 3000, 100])))),
        [("/db", 100, 150)])


def test_long_wait_is_dated_by_its_outlier():
    wait = dict(kind="sleep", site="msleep", file=None, line=None, func=None,
                start_ns=113 * S, duration_ns=62 * S)
    equal(incidents(
        at(second, *[held(1, "/db", 62 * S, what="sleep")] * (second > 70),
           outliers=[outlier(1, cgroup="/db", **wait),
                     outlier(2, cgroup="/x", **wait | dict(start_ns=110 * S))]
           * (second == 80)) for second in range(0, 200, 10)
    ), [("/db", 13, 80)])
    text = follow(why("-i", "test.rec"))[0]
    contains(follow(text)[0], "Outlier 1 ")


def test_own_work_and_idle_cpus_make_no_neighbour_guilty():
    text = why("--cgroup=/db", proc(at(
        0, READ, held(1, "/db", 3 * S, by=("worker", "/db")),
        held(2, "/db", 2 * S, blame="idle"),
        held(3, "/db", S, what="sleep", row=7, blame="irq:nvme0q1"),
        held(4, "/db", S, what="sleep", row=7, at="task:dd", at_cgroup="/bak",
             blame="irq:nvme0q1"))))
    contains(text, "The ledger's totals", "behind its own worker\n",
             "a CPU that was idle\n", "woken by interrupt nvme0q1\n",
             "behind dd in /bak\n")


def test_tasks_of_one_name_are_told_apart_by_their_cgroups():
    found = answer("-i", recording(night(
        140, *((f"/j{n}", (0, 140, MS), dict(by=("java", f"/j{9 - n}")))
               for n in range(10)),
        ("/j3", (50, 80, 400 * MS), dict(by=("java", "/j7"))))))["incidents"]
    equal([(each["cgroup"], each["causes"][0]["cgroup"]) for each in found],
          [("/j3", "/j7")])


def test_cgroup_is_a_path_or_a_unit():
    paths = ["/system.slice/db.service", "/system.slice/db.service/w",
             "/system.slice/db2.service", "/system.slice/a\\134x2db.scope"]
    option = proc(at(0, *(held(n, path, S)
                          for n, path in enumerate(paths, 1))))
    for typed, expected in [
            ("db", paths[:2]), ("db.service", paths[:2]), ("/", paths),
            ("/system.slice/db.service/", paths[:2]), ("system.slice", paths),
            ("/sys/fs/cgroup/system.slice/db2.service", paths[2:3]),
            ("a\\x2db.scope", paths[3:]), ("/system.slice/db", []), ("d", [])]:
        equal(len(answer(option, "--cgroup", typed)["services"]),
              len(expected))
    contains(why(option, "--cgroup=d"), "no such cgroup or unit")


def test_commands_work_for_hostile_names():
    names = ["/a'b;$(x)", "/\\033[1m\\040x.service", "/u1/a.scope",
             "/u2/a.scope", "/-n.scope"]
    text = why("-i", recording(night(20, *(
        (name, (0, 20, (50 - n) * MS)) for n, name in enumerate(names))),
        "a b.rec"))
    equal([re.findall("(.*) was held up for", each) for each in follow(text)],
          [[name] for name in names])


def test_folded_entries_count_once():
    other = dict(blame="other")
    before = at(0, held(1, "/a/x", 500, **HOG), held(2, "/b", 70, **HOG),
                held(3, "/b", 5, folded_ns=1000, **other),
                held(4, "/b", 9, what="sleep"))
    after = at(10, held(3, "/b", 6, folded_ns=1000 + 70 + 20, **other),
               held(4, "/b", 9, what="sleep"),
               held(6, "/a", 0, folded_ns=500 + 300, **other))
    equal(totals(before, after), {"/a": 300, "/b": 21})
    equal(totals(after), {"/a": 800, "/b": 1105})


def test_resets_reloads_and_reboots():
    first = [at(0, held(1, "/db", 500), resets=1),
             at(10, held(1, "/db", 600), resets=1)]
    later = dict(since_ns=115 * S, rows=[row(1, [MS], since_ns=115 * S)])
    for snapshot_ in [
            at(20, held(2, "/db", 700), gen=2, resets=2, **later),
            at(20, held(1, "/db", 700), resets=0, **later),
            at(20, held(1, "/db", 700), resets=1, **later),
            at(20, held(1, "/db", 700), resets=1, boot="b-2",
               wall=WALL_OFFSET + 200 * S)]:
        equal(totals(*first, snapshot_), {"/db": 800})
    contains(why("-i", recording([*first, at(20, gen=2, resets=2, **later)])),
             "reset 1 time")
    unrecorded = snapshot(row(1, [MS]), now=90 * S, resets=1)
    equal(totals(unrecorded, *first), {"/db": 100})
    contains(why("-i", "test.rec"), "Nothing is known of 10.0s")


def test_cgroups_that_come_and_go_keep_exact_totals():
    """The kernel holds 20 at a time, and folds the rest into their parent."""
    def moment(n):
        gone = max(n - 1, 0) * 20
        return at(10 * n, held(1, "/run", 0, blame="other",
                               folded_ns=gone * US),
                  *(held(2 + i, f"/run/{i}", US, by=(f"t{i}", "/x"))
                    for i in range(gone, n * 20)),
                  *[held(9000, "/run/last", S, **HOG)] * (n == 150))
    found = answer("-i", recording(map(moment, range(151))))
    equal(sum(each["held_up_ns"] for each in found["services"]),
          S + 3000 * US)
    assert len(found["services"]) < 2000 and found["lost"] > 1000
    equal([each["cgroup"] for each in found["services"][:2]],
          ["/run/last", "/run"])
    equal([each["causes"][0]["task"] for each in found["incidents"]], ["hog"])


def test_largest_incidents_outlast_many_small_ones():
    def moment(n):
        return at(10 * n, *(held(1 + i, f"/s{i}", S * ((n + i) // 40) +
                                 9 * S * (i == 5 and n > 15), **HOG)
                            for i in range(40)))
    path = recording(map(moment, range(700)))
    equal(answer("-i", path)["incidents"][0]["from_unix_ns"], START + 150 * S)
    contains(why("-i", path), "700 incidents", "are not kept")


def test_packed_recording_and_its_windows_give_the_same():
    snapshots = list(night(140, *PLANTED, sites=[MUTEX]))
    pack(snapshots)
    window = [f"--since=@{START // S + 40}", f"--until=@{START // S + 90}"]
    for args in [], window:
        equal(answer("-i", "log", *args),
              answer("-i", recording(snapshots), *args))
    equal([each["held_up_ns"] for each in answer("-i", "log", *window)
           ["services"]], [7 * S, 6 * S, 4 * S])


def crowd(n):
    """2,000 cgroups, of which a few are busy, one goes and one comes."""
    return at(10 * n, *(
        held(i, f"/pod/{i}", i * i + n * 99991 * (i % 500 == 0), **HOG)
        for i in range(1 + n, 2001 + n)))


def test_entries_that_stand_still_take_no_room():
    snapshots = list(map(crowd, range(21)))
    expected = answer("-i", recording(snapshots))
    for options, first, each in ([], 200000, 3000), (["--zstd"], 30000, 150):
        sizes = []
        for count in 1, 21:
            record(snapshots[:count], "--force", *options)
            sizes.append(Path("codetag.rec").stat().st_size)
        assert sizes[0] < first and sizes[1] - sizes[0] < 20 * each, sizes
        equal(answer("-i", "codetag.rec"), expected)


def test_ledger_whose_base_is_damaged_is_unknown():
    record(map(crowd, range(3)), "-ocodetag.rec")
    record(map(crowd, range(3, 6)), "--append")
    path = Path("codetag.rec")
    path.write_text(path.read_text().replace("/pod/7 ", "/pod/8 ", 1))
    done = run("why", "-i", path, "--cgroup=/pod/500", "--ns", status=3)
    contains(done.stdout, f"held up for {2 * 99991}\n", "known of 20.0s")
    contains(done.stderr, "corrupt")


def test_recordings_of_a_real_kernel():
    """Made on Debian's 6.12: a quota, and in 2.1 then five slow fsyncs."""
    folder = Path(__file__).with_name("released")
    path = folder / "2.1.rec"
    equal([(each["cgroup"], each["causes"][0]["blame"]) for each
           in answer("-i", path)["incidents"]],
          [("/pod", "quota:/pod"), ("/db.service", "task:jbd2/dm-0-8")])
    slow = json.loads(run("why", "--slow", "-fjson", "-i", path).stdout)
    [calls] = exported("-i", path)["rows"]
    equal((slow["count"], slow["wall_ns"]), (5, calls["total_ns"]))
    contains(why("-i", path, "--outlier=326"), "307ms  Committing the journal")
    contains(why("-i", folder / "1.2.rec"), "the CPU quota of /pod")


def test_damage_costs_no_time_and_is_told():
    path = Path(recording(night(140, *PLANTED, sites=[MUTEX])))
    path.write_text(path.read_text().replace("ns=4000000000", "ns=9", 1))
    done = run("why", "-i", path, status=3)
    contains(done.stderr, "corrupt", "14 whole snapshots")
    contains(done.stdout, "db.service lost 8.00s")


def test_missing_ledger_matters_only_where_it_is_asked_for():
    option = proc(snapshot(row(1, [MS]), outliers=[outlier(1)]))
    for args in [], ["--slow"], ["--cgroup=/"]:
        refused(["why", option, *args], "no ledger", "update the module")
    why(option, "--outlier=1")
    codetag("record", option, "-c2", "-I1ms", "-oold.rec")
    released = Path(__file__).with_name("released")
    for path in released / "1.1.rec", released / "2.0.rec":
        refused(["why", "-i", path], "no ledger", "--outlier")
    off = snapshot(ledger=ledger(state="off", gen=0, since_ns=0))
    refused(["why", proc(off)], "the ledger is off", "-d TIME")
    option = proc(at(0, held(2, "/a", 1), held(1, "/b", 1)))
    refused(["why", option], "out of order")
    codetag(option)
