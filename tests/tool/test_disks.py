# SPDX-License-Identifier: GPL-2.0
"""Requests of disks, the blame for a disk's time, and what was waited on."""
import csv
import json

from browser import browsing
from fixtures import (HOSTILE_NAMES, MS, S, account, cause, escape, held,
                      ledger, outlier, proc, recording, row, site, snapshot,
                      split_row)
from harness import (codetag, contains, equal, exported, lacks, refused, run,
                     table)
from recorder import pack
from test_ledger import answer, why

FSYNC = "file_write_and_wait_range;vfs_fsync_range;do_fsync"
FUTEX = "futex_wait;do_futex;__x64_sys_futex"
SITES = [site(7, FSYNC), site(8, FUTEX, kind="isleep", held="futex")]
NO_FILE = dict(file=None, line=None, func=None)
WAL = "file:/db/wal"
DD = dict(blame="task:dd", blame_cgroup="/backup", disk="vda")
WRITEBACK = dict(blame="cgroup:/backup", blame_cgroup="/backup", disk="vda")


def request(seq, **fields):
    return outlier(seq, **dict(
        id=2, kind="io", site="dev:vda", op="write", **NO_FILE, stack="?",
        duration_ns=900 * MS, queued_ns=700 * MS, device_ns=200 * MS, pid=5,
        comm="dd", cgroup="/backup") | fields)


def fsync(seq, end_ns, *causes, type_="outlier", **fields):
    """A sleep of /db, with its account."""
    ns = sum(each["ns"] for each in causes)
    return [outlier(seq, type_, **dict(
        id=7, kind="sleep", site=FSYNC, via="schedule", **NO_FILE, comm="db",
        cgroup="/db", start_ns=end_ns - ns, duration_ns=ns) | fields),
        *account(seq, *(dict(what="sleep", row=7) | each for each in causes),
                 sites=SITES)]


def requests(write_ns=4 * MS, **fields):
    return snapshot(
        row(1, [MS] * 50, kind="io", site="dev:vda", op="read"),
        row(2, [write_ns] * 50, kind="io", site="dev:vda", op="write"),
        **dict(outliers=[request(1)]) | fields)


def hung_disk(**fields):
    return requests(pending=[
        "70000000000 0 \\000 io dev:vda op:write requests:3 issued:1 "
        "cgroup:/backup",
        f"9000000000 40 db sleep {FSYNC} via:schedule on:{WAL} disk:vda",
        "8000000000 41 cat sleep filemap_read via:schedule disk:vda",
        "7000000000 42 ls sleep foo via:__mutex_lock lock:mutex owner:40",
        "5000000000 43 sh io dev:vda op:read requests:1 issued:1",
        "3000000000 44 tar sleep filemap_read via:schedule disk:vdb",
        "2000000 44 tar io dev:vdb op:read requests:1 issued:1"], **fields)


def commits(seconds=60, file=lambda second: WAL, start=100):
    """From 20 s on, /db commits behind a buffered dd. Most of its tasks queue
    on futexes, and the largest single cause is a neighbour on the CPU."""
    for now in range(0, seconds + 1, 10):
        busy, end = max(now - 20, 0), (start + now) * S
        loads = [(100, dict(what="sleep", row=7, **DD)),
                 (150, dict(what="sleep", row=7, **WRITEBACK)),
                 (300, dict(what="isleep", row=8, **DD)),
                 (300, dict(what="isleep", row=8, **WRITEBACK)),
                 (150, dict(by=("java", "/batch")))]
        name = file(now)
        named = 10 if name != file(now - 10) else busy
        for ms, fields in loads[:2] if name else ():
            fields.update(most_on=name, most_on_ns=named * ms * MS * 4 // 5)
        lines = fsync(now, end - S, DD | dict(on=name, ns=800 * MS),
                      WRITEBACK | dict(on=name, ns=1200 * MS)) if busy else []
        yield snapshot(row(7, [MS], kind="sleep", site=FSYNC, via="schedule"),
                       now=end, outliers=lines, ledger=ledger(*SITES, *(
                           held(n, "/db", busy * ms * MS, **fields)
                           for n, (ms, fields) in enumerate(loads, 1)
                           if busy)))


def by_object(holdup):
    sums = {}
    for each in holdup["causes"]:
        key = " ".join([each["blame"], *each.get("on", [])])
        sums[key] = sums.get(key, 0) + each["ns"] / MS
    return sums


def outlier_json(option, which="last", *args):
    return json.loads(codetag("why", "--outlier", which, "-fjson", option,
                              *args))


def test_operations_are_rows_of_their_own():
    option = proc(requests())
    equal([line["callsite"] for line in table(codetag("report", option))],
          ["dev:vda op:write", "dev:vda op:read"])
    contains(codetag("hist", option), "io dev:vda op:read\n")
    equal(sorted(each["op"] for each in exported(option)["rows"]),
          ["read", "write"])
    equal(sorted(line["type"] for line in csv.DictReader(
        codetag("export", "-fcsv", option).splitlines())), ["read", "write"])
    contains(codetag("export", "-ffolded", option), "io;dev:vda op:read 5")
    contains(codetag("export", "-fprometheus", option),
             'name="dev:vda",cgroup="",op="read"} 0.05',
             'name="dev:vda",cgroup="",op="write"} 0.2')


def test_a_disk_whose_name_is_a_number_is_no_file():
    [line] = exported(proc(snapshot(pending=[
        "5 1 a io dev:12 op:read requests:1 issued:0"])))["pending"]
    equal((line["site"], line.get("file")), ("dev:12", None))


def test_diff_pairs_requests_by_operation():
    def of(op, path):
        return recording([snapshot(row(1, [MS], kind="io", site="dev:vda",
                                       op=op))], path)
    text = codetag("diff", of("read", "a"), of("write", "b"))
    equal([line.count("dev:vda") for line in text.splitlines()
           if "op:" in line], [1, 1])


def test_requests_have_a_table_of_their_own_among_the_reasons():
    text = codetag("reasons", proc(snapshot(
        row(1, [MS], kind="io", site="dev:vda", op="flush"),
        row(2, [3 * MS], kind="io", site="dev:vda", op="read"),
        row(3, [MS], kind="sleep", site=FSYNC))))
    contains(text, "100.0%  Waiting for fsync", "75.0%  Reading from disk vda",
             "25.0%  Flushing the cache of disk vda")


def test_a_slow_request_has_its_stages_and_its_owner():
    stages = "queued for 700ms, and at the device for 200ms"
    for fields, owner, task in [
            ({}, "dd (pid 5) in /backup", "dd"),
            (dict(pid=0), "dd in /backup", "dd"),
            (dict(pid=0, comm="\\000"), "cgroup /backup", None),
            (dict(pid=0, comm="\\000", cgroup=None), "no known owner", None)]:
        option = proc(requests(outliers=[request(1, **fields)]))
        for text in codetag("outliers", option), why("--outlier=1", option):
            contains(text, f"for {owner}\n", stages)
            lacks(text, "?")
        found = outlier_json(option)
        equal([found.get(key) for key in ("task", "on", "queued_ns",
                                          "device_ns")],
              [task, ["disk:vda"], 700 * MS, 200 * MS])
    refused(["why", "--slow", "kind", "io", option], "no account")


def test_a_request_is_the_longest_outlier_only_if_asked_for():
    option = proc(requests(outliers=[request(1), outlier(2), request(3)]))
    for args, seq in [(["longest"], 2), (["last"], 2), (["3"], 3),
                      (["last", "kind", "io"], 3),
                      (["longest", "kind", "*"], 1)]:
        equal(outlier_json(option, *args)["seq"], seq)
    lacks(why("--outlier=2", option), "meanwhile")


def test_words_for_the_blames_of_a_disk():
    [entry] = exported(proc(snapshot(split_row(1, [
        ("blame:disk:vda", [3 * MS]), ("blame:cgroup:/x", [2 * MS]),
        ("blame:quota:/pod", [MS])], kind="sleep", site=FSYNC))))["rows"]
    equal([part["culprit"] for part in entry["parts"]],
          ["waiting for disk vda", "waiting for cgroup /x",
           "I/O limit of /pod"])


def test_the_limit_on_a_nested_cgroup_may_be_a_parents():
    option = proc(snapshot(
        split_row(1, [("blame:quota:/pod/db", [MS])], kind="sleep",
                  site=FSYNC),
        ledger=ledger(*SITES, held(1, "/pod/db", S, what="sleep", row=7,
                                   disk="vda", blame="quota:/pod/db"))))
    words = "I/O limit of /pod/db or a parent"
    equal(exported(option)["rows"][0]["parts"][0]["culprit"], words)
    contains(why("--cgroup=/pod/db", option), "on disk vda, at the " + words)


def test_the_owner_is_the_culprit_and_the_helper_is_not():
    helper = dict(at="task:jbd2/vda-8", via="sleep", via_row=7, on=WAL)
    option = proc(snapshot(outliers=[*fsync(
        1, 5 * S, helper | DD | dict(ns=500 * MS),
        helper | WRITEBACK | dict(ns=400 * MS),
        helper | dict(blame="quota:/db", disk="vda", ns=300 * MS),
        dict(blame="disk:vda", disk="vda", ns=200 * MS),
        dict(what="running", row=None, at="task:reader", via="sleep",
             on="pipe:12", ns=100 * MS),
        dict(blame="timer", ns=MS), on=WAL, **DD),
        cause(1, 0, on=WAL, disk="vda")]))
    found = outlier_json(option)
    both = [WAL, "disk:vda"]
    equal(found["on"], both)
    equal([[each.get(key) for key in ("task", "cgroup", "on")]
           for each in found["causes"]],
          [["dd", "/backup", both], [None, "/backup", both],
           [None, "/db", both], [None, None, ["disk:vda"]],
           ["reader", None, ["pipe:12"]], ["db", "/db", None]])
    waiting = "Waiting for fsync, for /db/wal on disk vda, "
    contains(why("--outlier=1", option),
             "on /db/wal on disk vda, waiting for dd",
             waiting + "behind dd in /backup\n",
             waiting + "behind cgroup /backup\n",
             waiting + "at the I/O limit of /db\n",
             "Waiting for fsync, on disk vda, with no rival\n",
             "Running: reader (on pipe:12)\n")
    contains(codetag("outliers", option), "\n  on: /db/wal on disk vda\n",
             "\n    on: /db/wal on disk vda\n")


def test_culprits_of_a_disk_for_prometheus():
    option = proc(snapshot(ledger=ledger(*SITES, *(
        held(n, "/db", n * S, what="sleep", row=7, disk="vda", **blame)
        for n, blame in enumerate([
            dict(by=("dd", "/backup")), dict(blame="disk:vda"),
            dict(blame="cgroup:/backup", blame_cgroup="/backup"),
            dict(blame="quota:/db")], 1)))))
    contains(codetag("export", "-fprometheus", option),
             'culprit="cgroup:/backup"} 4', 'culprit="disk:vda"} 2',
             'culprit="quota:/db"} 4')
    contains(why("--cgroup=/db", option), "on disk vda, at the I/O limit of")


def test_the_morning_after_names_file_disk_and_culprit():
    line = "Waiting for fsync, for /db/wal on disk vda, behind dd in /backup\n"
    pack(commits())
    for path in recording(commits()), "log":
        contains(why("-i", path), "/db lost 40.0s. 85.0%: " + line)
        contains(why("-i", path, "--cgroup=/db"), "85.0%   34.0s  " + line)
        found = answer("-i", path)
        for holdup in found["services"] + found["incidents"]:
            equal(by_object(holdup), {
                f"task:dd {WAL} disk:vda": 3200, "task:dd disk:vda": 12800,
                f"cgroup:/backup {WAL} disk:vda": 4800,
                "cgroup:/backup disk:vda": 13200, "task:java": 6000})
        equal(len(found["incidents"]), 1)


def test_the_wait_at_the_disk_speaks_for_a_queue_that_has_its_file():
    contains(why("-i", recording(snapshot(
        now=(90 + 10 * n) * S, ledger=ledger(*SITES, *(
            held(row, "/db", n * ms * MS, what=what, row=row, **DD,
                 most_on=WAL, most_on_ns=n * ms * MS)
            for what, row, ms in (("sleep", 7, 200), ("isleep", 8, 800)))))
        for n in (4, 5))), ": Waiting for fsync, for /db/wal on disk vda")


def test_without_a_file_the_wait_at_the_disk_speaks_for_the_queue():
    contains(why("-i", recording(commits(file=lambda second: None))),
             "85.0%: Waiting for fsync, on disk vda, behind dd in /backup\n")


def carved(before, after, fields=DD):
    """Of a second that the ledger gains, from one object and its ms on."""
    return by_object(answer("-i", recording(snapshot(
        now=(90 + 10 * n) * S, ledger=ledger(*SITES, held(
            1, "/db", n * S, what="sleep", row=7, **fields, most_on=on,
            most_on_ns=on and ms * MS)))
        for n, (on, ms) in enumerate((before, after), 4)))["services"][0])


def test_an_object_gets_what_it_has_gained():
    for before, ms in [((WAL, 200), 100), ((None, 0), 300),
                       (("file:/db/old", 200), 300), ((WAL, 400), 300)]:
        equal(carved(before, (WAL, 300)),
              {f"task:dd {WAL} disk:vda": ms, "task:dd disk:vda": 1000 - ms})


def test_objects_get_no_more_than_the_ledger_has():
    equal(carved((None, 0), (WAL, 3000)), {f"task:dd {WAL} disk:vda": 1000})


def test_the_ledger_names_a_pipe_too():
    equal(carved((None, 0), ("pipe:12", 700), dict(by=("logd", "/log"))),
          {"task:logd pipe:12": 700, "task:logd": 300})
    contains(why("-i", "test.rec"), "behind logd in /log (on pipe:12)\n")


def test_an_incident_over_many_files_keeps_its_culprits():
    def quiet_but_for_the_end():
        for now in range(-3000, 0, 10):
            yield snapshot(now=(3100 + now) * S, ledger=ledger())
        yield from commits(420, lambda n: f"file:/db/{n}", start=3100)
    incident, = answer("-i", recording(quiet_but_for_the_end()))["incidents"]
    assert len(incident["causes"]) <= 21, len(incident["causes"])
    equal(sum(each["ns"] for each in incident["causes"]
              if each.get("cgroup") == "/backup"), 340 * S)


def test_thousands_of_files_cost_no_culprit_its_time():
    path = recording(commits(10020, lambda n: f"file:/db/{n}"))
    found = answer("-i", path)
    equal(found["lost"], 0)
    causes = found["services"][0]["causes"]
    assert len(causes) <= 1600, len(causes)
    equal(sum(each["ns"] for each in causes
              if each.get("cgroup") == "/backup"), 8500 * S)
    contains(why("-i", path), "85.0%: Waiting for fsync, on disk vda, partly "
             "for /db/")


def test_an_old_request_is_a_hang_with_the_tasks_that_wait_for_its_disk():
    hung, other = why("--pending", proc(hung_disk())).strip().split("\n\n")
    contains(hung, "Disk vda has not completed requests: 3 tasks, for up to "
             "70.0s\n",
             "3 write requests on disk vda (1 at the device), of cgroup "
             "/backup\n", "1 read request on disk vda", "of sh (pid 43)\n",
             "do_fsync, for /db/wal on disk vda\n", "cat (pid 41) waits",
             "Behind them:\n", "ls (pid 42) waits")
    contains(other, ": 1 task,", "tar (pid 44) waits", "for disk vdb")
    lacks(other, "request")


def test_a_request_alone_is_a_hang_once_it_is_old():
    for age, is_hang in (4999 * MS, False), (6 * S, True):
        files = requests(ledger=ledger(), pending=[
            f"{age} 5 dd io dev:vda op:write requests:1 issued:0"])
        option = proc(files)
        for text in why("--pending", option), why(option), \
                codetag("report", option):
            equal("1 write request on disk vda (0 at the device), of dd "
                  "(pid 5)" in text, is_hang)
        text = codetag("export", "-fprometheus", option)
        equal('request_seconds{disk="vda",op="write",cgroup=""} 6' in text,
              is_hang)
        contains(text, 'held_up_seconds{held="",root=""} 0')


def test_pending_lists_requests_and_objects():
    pack([hung_disk(), hung_disk(now=20 * S)])
    for option in proc(hung_disk()), "-ilog":
        contains(codetag("pending", option),
                 " 0 -               io    dev:vda op:write (3 in flight, 1 "
                 "at the device, of /backup)\n",
                 "via:schedule for /db/wal on disk vda\n")
        first, second, *_ = exported(option)["pending"]
        equal([first[key] for key in ("op", "requests", "issued", "cgroup")],
              ["write", 3, 1, "/backup"])
        equal(second["on"], [WAL, "disk:vda"])


def test_a_file_name_stays_text():
    for raw in HOSTILE_NAMES:
        name = "file:" + escape(b"/" + raw)
        path = recording(commits(30, lambda n: name))
        for text in why("-i", path), why("-i", path, "--outlier=last"):
            contains(text, f"for {name[5:]} on disk vda")
        text = run("why", "-i", path, "-fjson").stdout
        lacks(text, "<", "\x1b")
        if raw.isascii() and b"\x1b" not in raw:
            contains(by_object(json.loads(text)["services"][0]),
                     f"task:dd file:/{raw.decode()} disk:vda")


def test_the_page_has_files_requests_and_hung_disks():
    name = "/a\n</script><img src=x>"
    *earlier, last = commits(40, lambda n: "file:" + escape(name.encode()))
    hung = hung_disk(now=140 * S, outliers=[request(99, start_ns=135 * S)])
    for file in "histograms", "outliers", "pending":
        last[file] += "".join(
            line for line in hung[file].splitlines(True)[1:]
            if not line.startswith("boot"))
    codetag("html", "-i", recording([*earlier, last]), "-o", "page.html")
    with browsing("page.html") as page:
        contains(page.one("#ledger"),
                 f"for {name} on disk vda, behind dd in /backup")
        contains(page.one("#hangs"), "3 write requests on disk vda")
        contains(page.one("#rows"), "op:read", "op:write")
        contains(page.one("#outliers"), "A request of dd (pid 5) in /backup: "
                 "queued for 700ms, and at the device for 200ms")
        contains(page.one("#pending"), "3 in flight, 1 at the device, of "
                 "/backup", f"on {WAL}, disk:vda")
        equal(page.each("img"), [])
