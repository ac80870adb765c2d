# SPDX-License-Identifier: GPL-2.0
"""The kind request: its rows, whose they are, and their labels."""
import csv
import json

from fixtures import (MS, S, held, ledger, proc, record, recording, row, site,
                      snapshot)
from harness import codetag, contains, equal, exported, run, table
from test_flow import replay, span
from test_prometheus import counts

QUERY = dict(kind="request", file="app.c", line=88, module="app",
             func="serve", name="query")
PROBED = dict(kind="request", site="/opt/pg-17.2/postgres", module="postgres")
MARKS = "postgresql:query__start..query__done"
CALLSITES = [
    "app.c:88 [app] func:serve name:query",
    "app.c:88 [app] func:serve name:query uid:1000",
    "/opt/pg-17.2/postgres [postgres] func:exec_query uid:70",
    f"/opt/pg-17.2/postgres [postgres] name:{MARKS} uid:70",
    "other uid:70",
    "other uid:1000",
]


def users(times=1, slow=1, **fields):
    """Row N has N events each time."""
    places = [QUERY, QUERY | dict(uid=1000),
              PROBED | dict(func="exec_query", uid=70),
              PROBED | dict(name=MARKS, uid=70),
              dict(kind="request", site="other", uid=70),
              dict(kind="request", site="other", uid=1000)]
    return snapshot(*(row(id_, [MS * (slow if id_ == 2 else 1)] * id_ * times,
                          **place) for id_, place in enumerate(places, 1)),
                    now=(10 + times) * S, **fields)


def listed(*args):
    rows = table(codetag("report", "-r", "-scount", *args))
    return [(int(each["count"]), each["callsite"]) for each in rows]


def test_rows_of_two_users_stay_apart():
    expected = list(enumerate(CALLSITES, 1))
    equal(listed(proc(users())), expected)
    equal(listed("-i", recording([users(1), users(2)])), expected)
    rows = exported(proc(users()))["rows"]
    equal({each["id"]: each["uid"] for each in rows},
          {1: 0, 2: 1000, 3: 70, 4: 70, 5: 70, 6: 1000})
    lines = codetag("export", "-fcsv", proc(users()), "name", "query")
    equal([each["type"] for each in csv.DictReader(lines.splitlines())],
          ["uid:1000", "uid:0"])
    contains(codetag("export", "-ffolded", proc(users())),
             *(f"request;{each} {n * MS}\n" for n, each in expected))


def test_selectors_reach_both_forms():
    for selector, ids in (("file app.c:88", [1, 2]), ("func exec_*", [3]),
                          ("module postgres", [3, 4]), ("name *start*", [4]),
                          ("file /opt/*", [3, 4]), ("file postgres", [3, 4]),
                          ("kind request line 80-90", [1, 2])):
        equal([n for n, _ in listed(proc(users()), *selector.split())], ids)
    # A path is no symbol.
    contains(codetag("report", proc(users()), "func", "*opt*"), "No events")


def test_prometheus_has_a_series_for_each_user():
    series = {count: labels for labels, count in counts(users())}
    equal([series[n]["uid"] for n in range(1, 7)],
          ["0", "1000", "70", "70", "70", "1000"])
    equal(series[3], dict(kind="request", module="postgres", uid="70",
                          file=PROBED["site"], func="exec_query"))
    text = run("export", "-fprometheus", "--max-histograms=1",
               proc(users())).stdout
    sums = {}
    for line in text.splitlines():
        if line.startswith("codetag_latency_seconds_count"):
            uid = line.split('uid="')[1].split('"')[0]
            sums[uid] = sums.get(uid, 0) + int(line.split()[-1])
    equal(sums, {"0": 1, "70": 12, "1000": 8})


def test_diff_pairs_a_row_only_with_its_user():
    def only(uid, ns):
        return [snapshot(row(1, [ns] * 50 * n, **QUERY, uid=uid), now=n * S)
                for n in (1, 2)]

    text = codetag("diff", recording(only(70, MS), "a.rec"),
                   recording(only(1000, MS), "b.rec"))
    contains(text, "name:query uid:70", "name:query uid:1000")


def test_slow_requests_and_sleeps_inside_them():
    read = site(9, "sk_wait_data;tcp_recvmsg;ksys_read", kind="isleep",
                held="request")
    sleep = dict(what="isleep", row=9, blame="softirq:NET_RX")
    files = users(ledger=ledger(
        read, held(1, "/app", 3 * S, **sleep),
        record("slow", dict(n=2, id=2, ns=3 * S) | sleep),
        "slow_count n=3 id=2 count=2"))
    contains(codetag("why", "--slow", "kind", "request", proc(files)),
             "2 events over the threshold took 3.00s", ", inside a request")
    equal(json.loads(codetag("why", "--slow", "-fjson", "module", "postgres",
                             proc(files)))["count"], 0)


def test_flow_nests_waits_in_a_request():
    text = replay([
        f"latency {90 * MS} 100 {10 * MS} {80 * MS} request "
        "dev:a.c:7 [app] func:serve uid:1000",
        span("nap", 40, 80, kind="wait")])
    contains(text, "  request dev:a.c:7 [app] func:serve uid:1000\n",
             "    wait a.c:1 func:nap\n")
