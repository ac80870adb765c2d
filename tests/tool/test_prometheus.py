# SPDX-License-Identifier: GPL-2.0
"""export --format prometheus, against Prometheus's own programs."""
import json
import random
import re
import socket
import subprocess
import urllib.parse
import urllib.request
from decimal import Decimal
from pathlib import Path

from debian import program
from fixtures import (MS, S, US, busy_machine, held, hostile_machine, ledger,
                      proc, recording, row, shares, snapshot, split_row)
from harness import (ROOT, Background, codetag, contains, equal, eventually,
                     lacks, refused, run)

ALERTS_TEST = ROOT / "packaging/service/alerts-test.yml"


def export(files, *args):
    return codetag("export", "--format=prometheus", proc(files), *args)


def samples(text, name):
    """(the labels that are not empty, the value) for each sample."""
    return [(dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)+)"', labels)),
             Decimal(value)) for labels, value
            in re.findall(rf"^codetag_{name}(\{{.*\}}|) (\S+)$", text, re.M)]


def counts(files, *args):
    return samples(export(files, *args), "latency_seconds_count")


def test_every_bucket_count_is_exact():
    rng = random.Random(4)
    events = [int(2 ** rng.uniform(0, 40)) for _ in range(2000)]
    events += [2**k + step for k in range(8, 40) for step in (-1, 0)]
    text = export(snapshot(row(1, events)))
    *finite, infinite = samples(text, "latency_seconds_bucket")
    bounds = [Decimal(labels["le"]) * S for labels, _ in finite]
    equal(bounds, [2**k - 1 for k in range(10, 38)])
    equal([count for _, count in finite],
          [sum(ns <= bound for ns in events) for bound in bounds])
    equal((infinite[0]["le"], infinite[1]), ("+Inf", len(events)))
    equal(samples(text, "latency_seconds_sum")[0][1] * S, sum(events))


def test_rows_with_equal_labels_are_summed():
    files = snapshot(
        row(1, [MS], func="f"), row(2, [MS] * 2, func="f"),
        row(3, [MS] * 4, kind="sleep", site="g.isra.0[m];a"),
        split_row(4, [("task:7", [MS] * 8, dict(tgid=7, comm="dd"))],
                  kind="sleep", site="g[m];b"),
        row(5, [MS], kind="wakeup", site="class:rt"))
    equal(counts(files), [
        (dict(kind="sleep", module="m", func="g"), 12),
        (dict(kind="span", file="fs/foo.c", func="f"), 3),
        (dict(kind="wakeup", name="class:rt"), 1)])
    equal([(labels.get("line"), labels.get("stack"), labels.get("task"), count)
           for labels, count in counts(files, "--labels=line,stack,task")],
          [(None, "g.isra.0[m];a", None, 4), (None, "g[m];b", "dd", 8),
           ("10", None, None, 1), ("20", None, None, 2),
           (None, None, None, 1)])


def test_cgroups_are_a_label():
    files = snapshot(split_row(1, [("cgroup:/a\\040b", [MS] * 2),
                                   ("other", [MS])]))
    equal([(labels["cgroup"], count) for labels, count in counts(files)],
          [("/a b", 2), ("other", 1)])


def test_losses_stuck_waits_and_the_switch():
    text = export(busy_machine() | dict(
        status=snapshot(state="disabled", lost_rows=3)["status"]))
    equal(samples(text, "lost_total"),
          [(dict(reason="negative"), 0), (dict(reason="rows"), 3)])
    equal({labels["kind"]: age * S for labels, age
           in samples(text, "pending_oldest_seconds")},
          dict(wait=12000431877, iwait=80100000000, sleep=0))
    equal(samples(text, "enabled"), [({}, 0)])


def test_counters_are_always_totals():
    path = recording([busy_machine(1), busy_machine(2)])
    equal(codetag("export", "-f", "prometheus", "-i", path),
          export(busy_machine(2)))
    refused(["export", "-f", "prometheus", "-d1s"], "takes totals")


def test_passes_promtool():
    promtool = program("promtool", "prometheus", "promtool")
    for text in (export(busy_machine()), export(snapshot()),
                 export(snapshot(pending=HANGS)),
                 export(snapshot(ledger=ledger(
                     held(1, '/a\\012"\\134', S, by=("b", "/\\377"))))),
                 export(hostile_machine(), "-l", "line,stack,task,cpu")):
        done = subprocess.run([promtool, "check", "metrics"], input=text,
                              capture_output=True, encoding="utf-8")
        equal((done.returncode, done.stdout + done.stderr), (0, ""))


def free_addresses():
    with socket.socket() as one, socket.socket() as other:
        for probe in (one, other):
            probe.bind(("127.0.0.1", 0))
        return ["%s:%d" % probe.getsockname() for probe in (one, other)]


def query(address, expression):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url = f"http://{address}/api/v1/query?" + \
        urllib.parse.urlencode(dict(query=expression))
    try:
        with direct.open(url, timeout=10) as answer:
            return [float(entry["value"][1])
                    for entry in json.load(answer)["data"]["result"]]
    except OSError:
        return []


def test_histogram_quantile_through_node_exporter_and_prometheus():
    node, server = free_addresses()
    Path("textfile").mkdir()
    files = hostile_machine()
    files["histograms"] += row(50, [3 * US] * 900 + [5 * MS] * 100,
                               name="probe") + "\n"
    export(files, "-o", "textfile/codetag.prom")
    Path("config.yml").write_text(json.dumps(dict(scrape_configs=[dict(
        job_name="node", scrape_interval="500ms",
        static_configs=[dict(targets=[node])])])))

    def quantile(rank):
        return query(server, f"histogram_quantile({rank}, sum by (le) "
                     '(codetag_latency_seconds_bucket{name="probe"}))')

    with open("log", "w") as log, Background(
            program("prometheus-node-exporter", "prometheus-node-exporter"),
            f"--web.listen-address={node}", "--collector.disable-defaults",
            "--collector.textfile", "--collector.textfile.directory=textfile",
            stderr=log), Background(
            program("prometheus", "prometheus"), "--config.file=config.yml",
            f"--web.listen-address={server}", "--storage.tsdb.path=tsdb",
            stderr=log):
        [median] = eventually(lambda: quantile(0.5), Path("log").read_text)
        assert 2047e-9 < median <= 4095e-9, median
        [tail] = quantile(0.99)
        assert 4194303e-9 < tail <= 8388607e-9, tail
        equal(query(server, "node_textfile_scrape_error"), [0])
        equal(query(server, r'codetag_latency_seconds_count'
                    r'{name="a b\\012\"<c>"}'), [1])


def scrape(files, *args):
    """The counts in the file for node_exporter, by func and cgroup."""
    export(files, "-o", "x.prom", *args)
    return {labels["func"] + labels.get("cgroup", ""): count for labels, count
            in samples(Path("x.prom").read_text(), "latency_seconds_count")}


def test_reset_of_one_summed_row_does_not_lower_the_sum():
    def rows(big, small, gen):
        return snapshot(row(1, [MS] * big, func="f"),
                        row(2, [S] * small, func="f", gen=gen),
                        row(3, [MS] * small, name='a\\040"\\134', gen=gen),
                        resets=gen - 1)
    equal(scrape(rows(100, 5, 1)), dict(f=105, f3=5))
    equal(scrape(rows(101, 7, 1)), dict(f=108, f3=7))
    equal(scrape(rows(102, 1, 2)), dict(f=110, f3=1))
    equal(scrape(rows(102, 3, 2)), dict(f=112, f3=3))
    text = Path("x.prom").read_text()
    equal(samples(text, "latency_seconds_sum")[0][1] * S, 102 * MS + 10 * S)
    equal(samples(text, "latency_seconds_bucket")[27][1], 112)
    equal(Path("x.prom.state").stat().st_mode & 0o777, 0o600)
    equal(scrape(snapshot(row(1, [MS], func="f"), boot="b-2")), dict(f=1))
    equal([counts(rows(9, 1, gen))[0][0].get("resets") for gen in (1, 2)],
          [None, "1"])


def test_eviction_makes_no_counter_fall_or_jump():
    twin = dict(gen=4 * S, since_ns=4 * S)
    equal(scrape(snapshot(split_row(1, [
        ("cgroup:/a", [MS] * 90), ("cgroup:/dead", [MS] * 50),
        ("other", [MS])]))), {"f1/a": 90, "f1/dead": 50, "f1other": 1})
    for more, expected in ((0, 90), (3, 93)):
        equal(scrape(snapshot(split_row(1, [
            ("cgroup:/a", [MS] * (85 + more), twin),
            ("other", [MS] * 56)]), now=(11 + more) * S)),
            {"f1/a": expected, "f1other": 1})


def test_state_is_never_another_file_and_may_be_damaged():
    args = ["export", "-fprometheus", proc(busy_machine()), "--state=s"]
    Path("s").write_text("precious\n")
    refused(args, "not codetag's state")
    equal(Path("s").read_text(), "precious\n")
    Path("s").unlink()
    first = codetag(*args)
    equal(codetag(*args), first)
    Path("s").write_text(Path("s").read_text()[:300])
    done = run(*args)
    contains(done.stderr, "damaged")
    equal(done.stdout, first)


def test_histograms_are_bounded_and_it_says_so():
    option = proc(snapshot(*(
        split_row(id_, [(f"cgroup:/{n}", [MS + n]) for n in range(700)])
        for id_ in range(1, 21))))
    done = run("export", "-fprometheus", option, "--state=s")
    contains(done.stderr, "13020 histograms over the limit of 1000")
    found = samples(done.stdout, "latency_seconds_count")
    equal((len(found), sum(count for _, count in found)), (1000, 14000))
    equal(sum(labels["cgroup"] == "/699" for labels, _ in found), 20)
    equal(samples(done.stdout, "histograms_folded"), [({}, 13020)])


def test_blame_and_names_are_labels_within_the_limit():
    files = snapshot(
        split_row(1, [("blame:task:backup", [S]), ("other", [MS])],
                  kind="lock", site="f+0x1", type="mutex"),
        *(row(id_, [MS], kind="hardirq", site=f"name:q{id_}", since_ns=id_)
          for id_ in (2, 3, 4)))
    lock = dict(kind="lock", func="f", type="mutex")
    contains(counts(files, "--task-names"),
             (lock | dict(blame="task:backup"), 1),
             (dict(kind="hardirq", name="q4"), 1))
    equal(samples(run("export", "-fprometheus", "--proc=proc",
                      "--max-histograms=2").stdout, "latency_seconds_count"),
          [(dict(kind="hardirq", name="other"), 2),
           (dict(kind="hardirq", name="q2"), 1),
           (lock | dict(blame="other"), 2)])


def test_idle_tasks_get_their_places_last():
    option = proc(snapshot(
        row(1, [1000 * S], kind="isleep", site="do_epoll_wait"),
        split_row(2, [("blame:task:hog", [MS]), ("other", [US])],
                  kind="wakeup", site="class:fair")))
    text = run("export", "-fprometheus", option, "--state=s",
               "--max-histograms=2").stdout
    equal([(labels["kind"], labels.get("blame", labels["name"]))
           for labels, _ in samples(text, "latency_seconds_count")],
          [("isleep", "other"), ("wakeup", "other"), ("wakeup", "task")])


def test_held_up_sleeps_have_series_of_their_own_before_idle_ones():
    def isleep(id_, func, ns, **held):
        return row(id_, [ns], kind="isleep", site=func, **held)

    option = proc(snapshot(
        isleep(1, "futex_wait", 900 * S), isleep(2, "ep_poll", 800 * S),
        isleep(3, "futex_wait", 2 * S, held="mutex"),
        isleep(4, "pipe_write", S, held="write")))
    for limit, expected in (
            (4, {("futex_wait", None): 900, ("ep_poll", None): 800,
                 ("futex_wait", "mutex"): 2, ("pipe_write", "write"): 1}),
            (1, {(None, None): 1700, ("futex_wait", "mutex"): 2,
                 (None, "other"): 1})):
        text = run("export", "-fprometheus", option, f"--state=s{limit}",
                   f"--max-histograms={limit}").stdout
        equal({(labels.get("func"), labels.get("held")): seconds for labels,
               seconds in samples(text, "latency_seconds_sum")}, expected)


def blamed(id_, kind, events_by_blame, **fields):
    return split_row(id_, [
        (blame if blame == "other" else "blame:" + blame, events)
        for blame, events in events_by_blame.items()],
        kind=kind, site="class:fair", **fields)


def by_blame(*rows, now=10 * S, options=()):
    text = export(snapshot(*rows, now=now), "--state=s", *options)
    if not options:
        lacks(text, "secret")
    found = {labels["blame"]: count for labels, count
             in samples(text, "latency_seconds_count")}
    equal(sum(seconds for _, seconds in samples(text, "latency_seconds_sum")),
          Decimal(sum(found.values())) / 1000)
    return found


def test_a_culprit_is_a_cgroup_and_never_a_name():
    def wakeups(secret, other=1):
        return blamed(1, "wakeup", {
            "task:secret": [MS] * secret, "work:secret_fn": [MS] * 2,
            "idle": [MS] * 7, "other": [MS] * other})

    def cgroups(a):
        return shares(1, [("/a", [MS] * a), ("/", [MS] * 2)])

    rest = {"cgroup:/": 2, "idle": 7, "other": 1}
    equal(by_blame(wakeups(10), cgroups(10)), rest | {"cgroup:/a": 10})
    # For three events there was no room for a share.
    equal(by_blame(wakeups(15), cgroups(12)),
          rest | {"cgroup:/a": 12, "task": 3})
    # For four there was none for a name.
    equal(by_blame(wakeups(15, other=5), cgroups(16)),
          {"cgroup:/": 2, "idle": 7, "other": 1, "cgroup:/a": 16})
    # A share is evicted, which is no burst of unnamed tasks.
    equal(by_blame(wakeups(16, other=5), shares(1, [("/", [MS] * 2)])),
          rest | {"task": 4})
    Path("s").unlink()
    equal(by_blame(wakeups(10)), {"task": 12, "idle": 7, "other": 1})


def test_task_names_are_for_those_who_ask_and_no_state_brings_them_back():
    def rows(count):
        return (blamed(1, "wakeup", {"task:secret": [MS] * count}),
                shares(1, [("/a", [MS] * count)]))

    for option in "--task-names", "--labels=task":
        equal(by_blame(*rows(5), options=[option]), {"task:secret": 5})
        # The state of an earlier release has only the series.
        Path("s").write_text(re.sub(r"(?m)^# (load|retired) .*\n", "",
                                    Path("s").read_text()))
        for count in 6, 7:
            equal(by_blame(*rows(count)), {"cgroup:/a": count})
        Path("s").unlink()
    lacks(export(snapshot(
        split_row(1, [("comm:secret", [MS])], worst_comm="secret"),
        split_row(2, [("task:7", [MS], dict(tgid=7, comm="secret"))]),
        pending=[f"{S} 7 secret sleep f via:schedule"]),
        "--labels=line,stack,cpu"), "secret")
    refused(["export", "--task-names"], "for Prometheus")


def crowded_machine(minute, quotas):
    """100 rows that dwarf each quota, of which @quotas has the events."""
    return snapshot(
        *(row(id_, [id_ * S] * (minute + 1), kind="sleep", site=f"f{id_}")
          for id_ in range(100, 200)),
        blamed(1, "throttled", {f"quota:/{name}": events for name, events
                                in quotas.items() if events}),
        now=(86400 + 60 * minute) * S)


def export_each_minute(machines, limit):
    """The seconds of each series, which must never fall, by the minute."""
    history = {}
    for minute, files in enumerate(machines):
        text = run("export", "-fprometheus", proc(files), "--state=s",
                   f"--max-histograms={limit}").stdout
        found = re.findall(r"(?m)^(codetag_latency_seconds_sum\S+) (\S+)$",
                           text)
        assert len(found) <= limit + 2, len(found)
        for name, seconds in found:
            past = history.setdefault(name, {})
            assert Decimal(seconds) >= max(past.values(), default=0), name
            past[minute] = Decimal(seconds)
    return history


def test_a_late_culprit_gets_its_series_and_alone_raises_the_quota_alert():
    def at(minute):
        # Each has had hours, and together they are far over the alert's limit.
        small = {f"small{n}": [9000 * S] + [3 * S] * minute for n in range(80)}
        return crowded_machine(minute, small | dict(
            late=[30 * S] * (minute - 12)))

    history = export_each_minute(map(at, range(27)), 100)
    [late] = [past for name, past in history.items() if "/late" in name]
    equal(late, {minute: 30 * (minute - 12) for minute in range(13, 27)})
    Path("test.yml").write_text(json.dumps(dict(
        rule_files=[str(ALERTS_TEST.with_name("alerts.yml"))], tests=[dict(
            interval="1m",
            input_series=[
                dict(series=name, values=" ".join(
                    str(past.get(minute, "_")) for minute in range(27)))
                for name, past in history.items()],
            alert_rule_test=[
                dict(eval_time="12m", alertname="CodetagQuotaThrottling"),
                dict(eval_time="26m", alertname="CodetagQuotaThrottling",
                     exp_alerts=[dict(
                         exp_labels=dict(blame="quota:/late",
                                         severity="warning"),
                         exp_annotations=dict(
                             summary="Tasks on  wait 500ms a second for CPU "
                             "quota (quota:/late)",
                             description='Run "codetag report --since -15min '
                             'kind throttled" there.'))])])])))
    passes_promtool_test("test.yml")


def test_a_culprit_that_loses_its_place_and_returns_neither_falls_nor_jumps():
    turns = dict(a=[S, S, MS, MS, MS, 60 * S], b=[MS, MS, 9 * S, S, S, MS])
    history = export_each_minute((snapshot(blamed(1, "throttled", {
        f"quota:/{name}": events[:minute] for name, events in turns.items()}),
        now=60 * minute * S) for minute in range(1, 7)), 2)
    equal({re.search('blame="(.*?)"', name)[1]: {
        minute: seconds * 1000 for minute, seconds in past.items()}
        for name, past in history.items()}, {
        "quota:/a": {0: 1000, 1: 2000, 5: 62000},
        "quota:/b": {2: 9002, 3: 10002, 4: 11002},
        "other": {0: 1, 1: 2, 2: 3, 3: 4, 4: 5, 5: 6}})


HANGS = [f"{seconds * S} {line}" for seconds, line in (
    (900, "10 reader isleep get_signal via:schedule held:stopped"),
    (800, "11 debugged isleep ptrace_stop via:schedule held:traced owner:30"),
    (700, "12 paused isleep pipe_write via:schedule held:write frozen:1"),
    (90, "13 one sleep f via:__mutex_lock lock:mutex owner:14"),
    (85, "14 two sleep g via:__mutex_lock lock:mutex owner:13"),
    (80, "15 logger isleep pipe_write via:schedule held:write owner:10"),
    (70, "16 worker isleep futex_wait via:schedule held:mutex owner:15"),
    (60, "17 worker isleep futex_wait via:schedule held:mutex owner:15"),
    (50, "18 worker isleep futex_wait via:schedule held:mutex owner:19"),
    (40, "19 worker wait fs/foo.c:120 func:foo_drain"),
    (9000, "30 gdb iwait fs/pipe.c:391 func:pipe_read"),
    (30, "20 cron iwait fs/locks.c:10 func:flock held:file-lock"))]


def test_held_up_tasks_are_exported_with_their_root_and_idle_ones_are_not():
    def held_up(pending):
        return {(labels.get("held"), labels.get("root")): age for labels, age
                in samples(export(snapshot(pending=pending)),
                           "pending_held_up_seconds")}

    equal(held_up(HANGS), {
        ("stopped", None): 900, ("traced", "not-held-up"): 800,
        (None, "deadlock"): 90, ("write", "stopped"): 80,
        ("mutex", "stopped"): 70, ("mutex", "uninterruptible"): 50,
        (None, None): 40, ("file-lock", None): 30})
    equal(held_up([line for line in HANGS if "gdb" in line]),
          {(None, None): 0})


def test_a_frozen_task_is_not_the_oldest():
    text = export(snapshot(pending=[
        f"{9 * S} 7 paused sleep f via:schedule frozen:1",
        f"{2 * S} 8 stuck sleep g via:schedule"]))
    contains(samples(text, "pending_oldest_seconds"), (dict(kind="sleep"), 2))


def passes_promtool_test(path):
    done = subprocess.run([program("promtool", "prometheus", "promtool"),
                           "test", "rules", path],
                          capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr


def test_alerts_pass_their_tests():
    passes_promtool_test(ALERTS_TEST)


def test_alerts_are_tested_on_series_that_the_export_prints():
    text = export(snapshot(
        blamed(1, "throttled",
               dict.fromkeys(["quota:/web", "quota:/db", "other"], [MS])),
        blamed(2, "wakeup", dict.fromkeys(["idle", "task:hog"], [MS])),
        shares(2, [("/hog", [MS])]),
        row(3, [MS], kind="preempted", site="class:fair"),
        ledger=ledger(*(held(n, "/db", S, *cause) for n, cause in enumerate([
            ("wakeup", ("dd", "/backup")), ("sleep", ("dd", "/backup")),
            ("sleep", ("sh", "/cron")), ("sleep", ("kswapd0", None)),
            ("preempted", ("db", "/db"))], 1)),
            held(6, "/db", S, blame="idle"), held(7, "/db", S, blame="other"),
            held(8, "/db", S, "throttled", blame="quota:/db")),
        pending=[*HANGS,
                 f"{30 * S} 5 dd io dev:vda op:write requests:1 issued:1"],
        lost_tasks=1, lost_longest=1))
    used = re.findall(r'series: codetag_(\w+)\{instance="\w+",(.*)\}',
                      ALERTS_TEST.read_text())
    assert used
    for name, labels in used:
        contains([found for found, _ in samples(text, name)],
                 dict(re.findall(r'(\w+)="(.*?)"', labels)))
