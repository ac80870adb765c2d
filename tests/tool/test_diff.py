# SPDX-License-Identifier: GPL-2.0
"""diff."""
import re

from fixtures import MS, US, recording, row, snapshot
from harness import codetag, contains, equal, lacks, refused, run


def diff(before, after, *args):
    return ["diff", recording([snapshot(), snapshot(*before)], "a.rec"),
            recording([snapshot(), snapshot(*after)], "b.rec"), *args]


def steady(ns, count=200, **fields):
    return [row(1, [ns] * count, **fields)]


def moves(before, after):
    """Rows are (count, fields); gives the pairs of counts that were made."""
    sides = [[row(id_, [MS] * count, **dict(func="f") | fields)
              for id_, (count, fields) in enumerate(side, 1)]
             for side in (before, after)]
    text = codetag(*diff(*sides, "-C", "count"))
    return sorted(re.findall(r"^ *([\d-]+) +([\d-]+) ", text, re.M))


def lines(*pairs):
    return [(count, dict(line=line)) for count, line in pairs]


def test_regression_exits_1():
    text = codetag(*diff(steady(100 * US), steady(125 * US), "--fail-over",
                         "p99=20%"), status=1)
    contains(text, "+25.0%", "REGRESSED:p99", "Regressed: 1 of 1")


def test_change_within_the_limit_or_for_the_better_passes():
    for ns in (120 * US, 100 * US, US):
        text = codetag(*diff(steady(100 * US), steady(ns),
                             "--fail-over=p99=20%"))
        lacks(text, "REGRESSED")
    codetag(*diff(steady(US), steady(MS)))


def test_only_the_named_columns_are_judged():
    tail = [row(1, [US] * 190 + [MS] * 10)]
    codetag(*diff(steady(US), tail, "--fail-over=p50=5%"))
    contains(codetag(*diff(steady(US), tail, "--fail-over=p50=5%,max=0.5%"),
                     status=1), "REGRESSED:max\n")


def test_rows_with_too_few_events_are_ignored():
    args = diff(steady(US), steady(MS, count=99), "--fail-over=p99=20%")
    done = run(*args)
    contains(done.stdout, "(too few events)")
    contains(done.stderr, "no row has enough events")
    codetag(*args, "--min-count=99", status=1)
    codetag(*diff(steady(US), steady(MS, count=30), "--fail-over=mean=20%"),
            status=1)


def test_regression_is_shown_past_top_n_and_idle_waits_are_not_judged():
    def side(scale, tail):
        return [row(1, [scale * MS] * 200), row(2, [tail] * 200),
                row(3, [tail] * 200, kind="iwait")]
    text = codetag(*diff(side(9, US), side(1, 2 * US), "-n1",
                         "--fail-over=p99=20%"), status=1)
    equal(re.findall(r"func:(f\d)", text), ["f1", "f2"])


def test_regression_is_found_on_a_line_that_moved():
    text = codetag(*diff(steady(US), steady(MS, line=47),
                         "--fail-over=p99=20%"), status=1)
    contains(text, "fs/foo.c:47 func:f1 (was fs/foo.c:10) REGRESSED")


def test_sites_of_a_function_keep_their_order():
    equal(moves(lines((1, 10), (2, 20)), lines((1, 20), (2, 35))),
          [("1", "1"), ("2", "2")])


def test_site_without_events_on_one_side_does_not_shift_the_others():
    equal(moves(lines((1, 10), (2, 20), (3, 45)), lines((2, 120), (3, 145))),
          [("1", "-"), ("2", "2"), ("3", "3")])
    equal(moves(lines((2, 20)), lines((1, 10), (2, 20), (3, 30))),
          [("-", "1"), ("-", "3"), ("2", "2")])


def test_names_survive_a_new_function_and_functions_a_new_file():
    equal(moves([(1, dict(name="miss")), (2, dict(func="g")),
                 (3, dict(func="gone"))],
                [(1, dict(name="miss", func="renamed")),
                 (2, dict(func="g", file="fs/bar.c")), (4, dict(func="new"))]),
          [("-", "4"), ("1", "1"), ("2", "2"), ("3", "-")])


def test_symbols_match_across_builds():
    def side(*sites):
        return [(count, dict(kind="irqsoff", site=site, func=None))
                for count, site in enumerate(sites, 1)]
    equal(moves(side("foo+0x9", "foo+0x10", "bar.isra.0+0x4"),
                side("foo+0x19", "foo+0x2f", "bar+0x8")),
          [("1", "1"), ("2", "2"), ("3", "3")])


def test_bad_limits():
    for limit in ("p99", "p99=20", "p99=-1%", "p101=1%", "kind=1%", "=5%"):
        refused(diff(steady(US), steady(US), "--fail-over", limit))
