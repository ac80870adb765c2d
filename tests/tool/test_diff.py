# SPDX-License-Identifier: GPL-2.0
"""diff."""
import re

from fixtures import MS, S, US, recording, row, snapshot, split_row
from gate_rates import failures
from harness import codetag, contains, equal, lacks, refused


def diff(before, after, *args, **end_of_b):
    """Each recording covers 100 s."""
    def side(path, rows, **end):
        return recording([snapshot(), snapshot(*rows, now=110 * S, **end)],
                         path)
    return ["diff", side("a.rec", before), side("b.rec", after, **end_of_b),
            *args]


def gate(before, after, *args, status, limit="p99=20%", **end_of_b):
    return codetag(*diff(before, after, f"--fail-over={limit}", *args,
                         **end_of_b), status=status)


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


def test_row_needs_enough_events_to_pass():
    args = diff(steady(US), steady(US, count=99), "--fail-over=p99=20%")
    contains(refused(args, "p99 was not judged").stdout, "(too few events)")
    contains(codetag(*args, "--min-count=99"), "Regressed: 0 of 1")
    gate(steady(US), steady(MS, count=30), limit="mean=20%", status=1)


def test_false_alarms_are_rare_and_true_ones_are_not():
    """The samples are seeded, so the result is the same each time."""
    for shape, limit in (("log-normal", "p99=20%"),
                         ("two peaks", "p99=20%,mean=20%,max=20%")):
        [failed] = failures(40, shape, [limit])
        assert failed < 2, f"{failed} false alarms in 40, for {shape}"
    equal(failures(5, "exponential", ["p50=20%", "mean=20%", "p99=20%"],
                   scales=[5] + [1] * 9), [5, 5, 5])


def test_nothing_judged_is_an_error():
    def fails(before, after, *args, why, **end_of_b):
        refused(diff(before, after, "--fail-over=p99=20%", *args, **end_of_b),
                "judged", why)
    fails(steady(US), steady(MS), "module", "xfz", why="matches the selectors")
    fails(steady(US), [], state="disabled", why="B was recorded with the m")
    fails([], steady(MS), why="A has no events")
    fails(steady(US), steady(US, func="g"), why="no row in common")
    fails(steady(US), steady(US), "--fail-over=p99.9=20%", why="p99.9 was not")
    # Two events against two can never be more than chance.
    fails(steady(US, 2), steady(MS, 2), "--min-count=1", why="enough events")


def test_row_that_got_too_slow_to_have_enough_events():
    others = [row(id_, [MS] * 200) for id_ in range(2, 11)]
    before = row(1, [US] * 4999 + [S], kind="wait")
    for limit in ("p50", "p99", "p99.9", "mean", "min", "total"):
        for count in (99, 5, 2):
            after = row(1, [900 * MS] * count, kind="wait")
            contains(gate([before, *others], [after, *others], status=1,
                          limit=f"{limit}=20%"), f"f1 REGRESSED:{limit}\n")


def test_rare_row_that_got_slow_or_frequent():
    other = row(2, [MS] * 200)
    contains(gate([row(1, [MS] * 20), other], [row(1, [50 * MS] * 20), other],
                  status=1), "f1 REGRESSED:p99")
    contains(gate([row(1, [MS] * 3), other], [row(1, [MS] * 5000), other],
                  status=1), "f1 REGRESSED:new")


def test_large_new_row():
    def new(events, status, kind="wait"):
        return gate(steady(MS), [*steady(MS), row(2, events, kind=kind)],
                    "-n1", "--all", status=status)
    contains(new([S] * 5000, 1), "f2 (only in B) REGRESSED:new")
    contains(new([MS] * 100, 1), "100ms in all, 33.3% of the time in B's rows",
             "A has no wait rows")
    contains(new([US] * 100, 0), "only A or only B has them: 1")
    new([50 * MS] * 2, 0)
    new([S] * 5000, 0, kind="iwait")


def test_new_row_is_large_beside_the_time_recorded():
    crowd = steady(10 * S)
    gate(crowd, [*crowd, row(2, [100 * MS] * 200)], status=1)


def test_row_that_replaces_its_like_is_not_new():
    def side(func, ns, count=200):
        return [*steady(MS), row(2, [ns] * count, func=func)]
    contains(gate(side("old", MS), side("new", MS), status=0),
             "it may have replaced fs/foo.c:20 func:old")
    gate(side("old", MS), side("new", 10 * MS, count=20), status=1)


def test_one_stall_is_enough():
    def stall(ns, limit, status):
        return gate(steady(MS), [row(1, [MS] * 199 + [ns])], limit=limit,
                    status=status)
    contains(stall(3 * S, "max=50%", 1), "REGRESSED:max", "event took 3.00s")
    contains(stall(9 * MS, "max=50%", 0), "(max may be chance)",
             "perhaps by chance: 1")
    stall(3 * S, "p50=50%", 0)
    gate(steady(MS), [*steady(MS), row(2, [3 * S])], status=1)


def test_wait_that_never_ended():
    def hang(age, kind, status):
        other = row(2, [MS] * 200)
        return gate([*steady(MS, kind="wait"), other], [other], status=status,
                    pending=[f"{age} 731 fio {kind} fs/foo.c:10 func:f1"])
    contains(hang(90 * S, "wait", 1), "func:f1 REGRESSED:hang")
    hang(5 * MS, "wait", 0)
    hang(90 * S, "iwait", 0)
    hang(600 * S, "wait", 0)  # It began before the recording.


def test_outliers_in_a_do_not_hide_a_regression():
    for limit in ("p99=20%", "mean=20%"):
        gate([row(1, [US] * 199 + [10 * MS])], steady(MS), limit=limit,
             status=1)


def test_every_column_can_fail():
    def side(scale, count):
        return [row(1, [scale * US, 2 * scale * US] * count),
                row(2, [MS] * 900)]
    for column in "min mean stddev total share max count rate".split():
        contains(gate(side(1, 100), side(9, 400), limit=f"{column}=20%",
                      status=1), f"f1 REGRESSED:{column}\n")
    gate(side(1, 400), side(1, 100), limit="interval=20%", status=1)


def test_new_kinds_and_their_culprits():
    def side(ns, *blames):
        return [split_row(1, [(f"blame:{blame}", [ns] * count)
                              for blame, count in blames],
                          kind="lock", site="foo+0x1a", type="mutex"),
                split_row(2, [("blame:quota:/pod", [US] * 200)],
                          kind="throttled", site="class:fair")]
    text = gate(side(MS, ("task:db", 200)),
                side(9 * MS, ("task:db", 50), ("task:backup", 150)), status=1)
    equal([" ".join(line.split()[-9:]) for line in text.splitlines()[2:5]],
          ["p99: at least +800.0%, allowing for chance",
           "A 0.0% B 75.0% held by backup", "A 100.0% B 25.0% held by db"])
    contains(text, "lock      foo+0x1a type:mutex REGRESSED",
             "throttled class:fair\n", "CPU quota of /pod")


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


def waits(*sites, **fields):
    return [row(line, [ns] * 200, **dict(line=line, func="f") | fields)
            for line, ns in sites]


def test_line_on_both_sides_is_itself():
    text = gate(waits((100, MS), (120, 10 * US)),
                waits((120, MS), (140, 10 * US)), status=1)
    contains(text, "foo.c:120 func:f REGRESSED", ":100 func:f (only in A)",
             ":140 func:f (only in B)")
    # Also when the counts would fit a move.
    gate([row(1, [MS] * 200, line=100, func="f"),
          row(2, [10 * US] * 900, line=120, func="f")],
         [row(1, [MS] * 200, line=120, func="f"),
          row(2, [10 * US] * 900, line=140, func="f")], status=1)


def test_line_has_moved_if_the_code_around_it_has():
    def compare(landmark, status):
        return gate(
            waits((100, MS), (120, 10 * US)) + waits((200, US), func="g"),
            waits((120, MS), (140, 10 * US)) + waits((landmark, US), func="g"),
            status=status)
    contains(compare(220, 0), "foo.c:120 func:f (was fs/foo.c:100)")
    compare(200, 1)
    compare(207, 1)


def test_edit_inside_a_function():
    equal(moves(lines((1, 10), (2, 20), (3, 31), (4, 50)),
                lines((1, 10), (2, 23), (3, 31), (5, 40), (6, 44))),
          [("-", "5"), ("-", "6"), ("1", "1"), ("2", "2"), ("3", "3"),
           ("4", "-")])
    equal(moves(lines((7, 10), (8, 20), (9, 45)),
                lines((9, 20), (8, 30), (7, 55))),
          [("7", "9"), ("8", "8"), ("9", "7")])


def test_via_lock_type_and_interrupt_name_keep_rows_apart():
    def sleep(via):
        return dict(kind="sleep", site="foo;bar", func=None, via=via)

    def lock(type_):
        return dict(kind="lock", site="foo+0x9", func=None, type=type_)

    def irq(name):
        return dict(kind="hardirq", site=f"name:{name}", func=None)
    for make, names in ((sleep, ("down_read", "mutex_lock", "schedule")),
                        (lock, ("mutex", "rwsem-read", "spinlock")),
                        (irq, ("req.0", "req.1", "req.2"))):
        rows = list(enumerate(map(make, names), 1))
        equal(moves(rows[:2], rows[1:]),
              [("-", "3"), ("1", "-"), ("2", "2")] if make is irq else
              [("1", "3"), ("2", "2")])
    # A kernel that does not print via, against one that does.
    equal(moves([(1, sleep(None))], [(2, sleep("mutex_lock"))]), [("1", "2")])
    equal(moves([(1, sleep(None))],
                [(2, sleep("mutex_lock")), (3, sleep("schedule"))]),
          [("-", "2"), ("-", "3"), ("1", "-")])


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
