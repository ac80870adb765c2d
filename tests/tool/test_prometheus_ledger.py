# SPDX-License-Identifier: GPL-2.0
"""The ledger in export --format prometheus."""
import random
from collections import Counter
from pathlib import Path

from fixtures import MS, S, held, ledger, recording, site, snapshot
from harness import codetag, equal, lacks
from test_prometheus import export, samples


def counters(text):
    return {(labels["cgroup"], labels["what"], labels["culprit"]): seconds * S
            for labels, seconds in samples(text, "held_up_seconds_total")}


def scrape(second, *entries, limit=100, status={}, **state):
    return counters(export(
        snapshot(now=second * S, ledger=ledger(*entries, **state), **status),
        "--state=s", f"--max-histograms={limit}"))


def test_a_culprit_is_a_cgroup_a_quota_or_a_fixed_word():
    sleep = dict(what="sleep", row=7)
    cases = [
        (dict(by=("secret", "/x")), "cgroup:/x"),
        (dict(what="lock", blame="work:secret_fn"), "kernel"),
        (dict(sleep, blame="irq:virtio1", at="task:secret", at_cgroup="/y"),
         "cgroup:/y"),
        (dict(by=("secret", "/pod/db")), "self"),
        (dict(what="throttled", blame="quota:/pod"), "quota:/pod"),
        (dict(what="reclaim", blame="quota:/pod/db"), "quota:/pod/db"),
        # The holder of a lock ran out of a quota that is not the victim's.
        (dict(sleep, blame="quota:/po"), "cgroup:/po"),
        (dict(blame="idle"), "idle"), (dict(blame="rt-limit"), "rt-limit"),
        (dict(sleep, blame="irq:virtio1"), "interrupt"),
        (dict(sleep, blame="timer"), "timer"), (dict(blame="other"), "other"),
        (dict(what="reclaim"), "unknown")]
    files = snapshot(ledger=ledger(site(7, "io_schedule"), *(
        held(n, "/pod/db", n * MS, **fields)
        for n, (fields, _) in enumerate(cases * 2, 1))))
    text = export(files)
    equal(counters(text), {
        ("/pod/db", fields.get("what", "wakeup"), culprit):
        (2 * n + len(cases)) * MS
        for n, (fields, culprit) in enumerate(cases, 1)})
    lacks(text, "secret")
    equal(codetag("export", "-fprometheus", "-i", recording([files])), text)
    Path("proc/ledger").unlink()
    lacks(export(snapshot()), "held_up_seconds_total")


def test_folding_and_resets_make_no_counter_fall_or_jump():
    hog, rest = ("/db", "wakeup", "cgroup:/hog"), ("/db", "wakeup", "other")
    a, b = dict(by=("a", "/hog")), dict(by=("b", "/hog"))
    equal(scrape(10, held(1, "/db", 5 * S, **a), held(2, "/db", S, **b)),
          {hog: 6 * S})
    # The first entry gained a second, and was folded.
    heir = held(3, "/db", 0, blame="other", folded_ns=6 * S)
    equal(scrape(20, held(2, "/db", 3 * S, **b), heir), {hog: 8 * S, rest: S})
    heir = held(3, "/db", 0, blame="other", folded_ns=9 * S)
    equal(scrape(30, heir), {hog: 8 * S, rest: S})
    equal(scrape(40, held(4, "/db", S, **a), gen=2, since_ns=35 * S,
                 status=dict(resets=1)), {hog: 9 * S, rest: S})
    equal(scrape(5, held(1, "/db", S, **a), status=dict(boot="b-2")), {hog: S})


def test_series_are_bounded_and_each_second_is_counted_once():
    rng = random.Random(22)
    pairs = [(f"/v{n // 4}", f"/c{n % 4}") for n in range(24)]
    totals, latest, seen = Counter(), {}, set()
    for minute in range(1, 21):
        for pair in pairs:
            totals[pair] += MS
        busiest = rng.choice(pairs)
        totals[busiest] += 30 * S
        found = scrape(60 * minute, *(
            held(n, victim, totals[victim, culprit], by=("java", culprit))
            for n, (victim, culprit) in enumerate(pairs, 1)), limit=1)
        assert len(found) <= 5 + 1, found
        assert (busiest[0], "wakeup", "cgroup:" + busiest[1]) in found
        assert all(ns >= latest.get(key, 0) for key, ns in found.items())
        latest |= found
        seen.add(frozenset(found))
        equal(sum(latest.values()), sum(totals.values()))
    assert len(seen) > 10


def test_2000_cgroups_keep_their_total():
    text = export(snapshot(ledger=ledger(*(
        held(n, f"/c{n}", n * MS, by=("java", "/hog"))
        for n in range(1, 2001)))), "--state=s", "--max-histograms=100")
    found = counters(text)
    assert len(found) <= 501, len(found)
    equal(sum(found.values()), 1000 * 2001 * MS)
    equal(found["/c2000", "wakeup", "cgroup:/hog"], 2 * S)
    equal(samples(text, "held_up_folded"), [({}, 3500)])
