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
from fixtures import (MS, S, US, busy_machine, hostile_machine, proc,
                      recording, row, snapshot, split_row)
from harness import (ROOT, Background, codetag, contains, equal, eventually,
                     refused, run)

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
    contains(counts(files), (lock | dict(blame="task:backup"), 1),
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
          [("isleep", "other"), ("wakeup", "other"), ("wakeup", "task:hog")])


def test_a_frozen_task_is_not_the_oldest():
    text = export(snapshot(pending=[
        f"{9 * S} 7 paused sleep f via:schedule frozen:1",
        f"{2 * S} 8 stuck sleep g via:schedule"]))
    contains(samples(text, "pending_oldest_seconds"), (dict(kind="sleep"), 2))


def test_alerts_pass_their_tests():
    done = subprocess.run([program("promtool", "prometheus", "promtool"),
                           "test", "rules", ALERTS_TEST],
                          capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr


def test_alerts_are_tested_on_series_that_the_export_prints():
    def blamed(id_, kind, *blames):
        return split_row(id_, [(f"blame:{blame}", [MS]) for blame in blames],
                         kind=kind, site="class:fair")

    text = export(snapshot(
        blamed(1, "throttled", "quota:/web", "quota:/db"),
        blamed(2, "wakeup", "idle", "task:hog"),
        row(3, [MS], kind="preempted", site="class:fair"),
        lost_tasks=1, lost_outliers_overwritten=1))
    used = re.findall(r'series: codetag_(\w+)\{instance="\w+",(.*)\}',
                      ALERTS_TEST.read_text())
    assert used
    for name, labels in used:
        contains([found for found, _ in samples(text, name)],
                 dict(re.findall(r'(\w+)="(.*?)"', labels)))
