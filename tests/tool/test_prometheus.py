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
from harness import Background, codetag, equal, eventually, refused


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
