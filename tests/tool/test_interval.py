# SPDX-License-Identifier: GPL-2.0
"""Intervals by difference, and running a command."""
import signal
from pathlib import Path

from fixtures import MS, S, US, proc, recording, row, snapshot, split_row
from harness import (CODETAG, Background, codetag, contains, equal, eventually,
                     exported, lacks, near, refused, run, table)


def between(*snapshots):
    return exported("-i", recording(snapshots))


def figures(entry, *keys):
    return [entry[key] for key in keys or ("count", "total_ns")]


def test_command_reports_its_interval_and_resets_nothing():
    proc(snapshot(row(1, [S] * 5 + [MS] * 4), row(2, [MS]), row(3, [US]),
                  now=12 * S, lost_rows=9), "later")
    option = proc(snapshot(row(1, [S] * 5), row(2, [MS]), lost_rows=7))
    text = codetag(option, "--", "cp", "-rT", "later", "proc")
    equal([figures(line, "count", "rate", "total", "mean")
           for line in table(text)],
          [["4", "2.00/s", "4.00ms", "1.00ms"],
           ["1", "0.50/s", "1.00us", "1.00us"]])
    contains(text, "The 2.00s up to", "Lost: rows 2.",
             "the whole machine while the command ran")
    lacks(codetag(option, "-d1ms"), "command")
    equal(Path("proc/control").read_text(), "")


def test_old_extremes_do_not_leak_into_an_interval():
    old = [5, 9 * S]
    [entry] = between(snapshot(row(1, old)),
                      snapshot(row(1, old + [MS, 2 * MS])))["rows"]
    near(entry["min_ns"], MS, 0.032)
    near(entry["max_ns"], 2 * MS, 0.032)
    assert entry["min_ns"] <= MS and entry["max_ns"] >= 2 * MS
    assert "worst" not in entry


def test_new_extremes_and_single_events_are_exact():
    first, second = between(
        snapshot(row(1, [MS]), row(2, [5, S])),
        snapshot(row(1, [MS, 1234, S + 1]), row(2, [5, S, 77777])))["rows"]
    equal(figures(first, "min_ns", "max_ns"), [1234, S + 1])
    equal(first["worst"]["duration_ns"], S + 1)
    equal(figures(second, "min_ns", "p50_ns", "max_ns"), [77777] * 3)


def test_reset_or_reload_gives_no_negative_or_huge_difference():
    before = snapshot(row(1, [S] * 3), row(2, [S] * 3), row(3, [S]))
    after = snapshot(row(1, [MS] * 2, gen=2),
                     row(9, [US] * 5, line=20, func="f2"), now=11 * S)
    equal(list(map(figures, between(before, after)["rows"])),
          [[2, 2 * MS], [5, 5 * US]])
    contains(codetag("-i", "test.rec"), "3 rows were reset or unloaded")


def test_equal_ids_of_another_boot_are_not_subtracted():
    result = between(snapshot(row(1, [MS] * 3), lost_rows=5),
                     snapshot(row(1, [MS] * 5), now=11 * S, lost_rows=6),
                     snapshot(row(1, [MS] * 7), now=4 * S, boot="b-2",
                              lost_rows=2))
    equal(list(map(figures, result["rows"])), [[9, 9 * MS]])
    equal(figures(result, "interval_ns", "reboots"), [5 * S, 1])
    equal(result["counters"]["lost_rows"], 3)


def test_recording_sums_events_on_both_sides_of_a_reset():
    result = between(snapshot(row(1, [MS])), snapshot(row(1, [MS] * 4)),
                     snapshot(row(1, [S], gen=2)),
                     snapshot(row(1, [S] * 2, gen=2)), snapshot())
    equal(list(map(figures, result["rows"])), [[5, 3 * MS + 2 * S]])


def test_evicted_part_does_not_inflate_other():
    [entry] = between(
        snapshot(split_row(1, [("task:1", [S] * 50), ("task:2", [MS]),
                               ("other", [US])])),
        snapshot(split_row(1, [("task:2", [MS] * 3), ("task:3", [9 * MS]),
                               ("other", [S] * 50 + [US] * 2)])))["rows"]
    equal({part["key"]: figures(part) for part in entry["parts"]},
          {"task:2": [2, 2 * MS], "task:3": [1, 9 * MS], "other": [1, US]})


def test_parts_add_up_when_the_split_comes_and_goes():
    [entry] = between(
        snapshot(), snapshot(row(1, [MS] * 2)),
        snapshot(split_row(1, [("cpu:0", [MS] * 3), ("other", [MS] * 2)])),
        snapshot(row(1, [MS] * 9)))["rows"]
    equal({part["key"]: part["count"] for part in entry["parts"]},
          {"cpu:0": 3, "other": 6})


def test_churning_tasks_fill_a_bounded_table():
    def churned(step):
        tasks = [(f"task:{1000 * step + pid}", [MS]) for pid in range(1000)]
        return snapshot(split_row(1, tasks + [("other",
                                               [MS] * (1000 * step + 1))]))
    [entry] = between(*map(churned, range(7)))["rows"]
    equal(len(entry["parts"]), 4096 + 1)
    equal(sum(part["count"] for part in entry["parts"]), 6000)


def test_late_sleeper_among_thousands_of_tasks_keeps_its_part():
    def step(number, *more):
        tasks = [(f"task:{1000 * number + pid}", [MS]) for pid in range(1000)]
        return snapshot(split_row(1, [
            *tasks, *more, ("other", [MS] * (1000 * number + 1))]))
    [entry] = between(*map(step, range(7)), step(
        7, ("task:99999", [30 * S], dict(tgid=99999, comm="late"))))["rows"]
    equal(figures(entry["parts"][0], "comm", "total_ns"), ["late", 30 * S])
    equal(sum(part["total_ns"] for part in entry["parts"]), entry["total_ns"])
    contains(codetag("-i", "test.rec"), "2905 smaller went into other")


def test_cgroup_that_lost_its_dead_twin_stays_within_its_row():
    """The twins are one part, which has the age of the older."""
    dead, live = [S] * 5, [S] * 3
    [entry] = between(
        snapshot(split_row(1, [("cgroup:/a", dead + live),
                               ("cgroup:/b", [MS])])),
        snapshot(split_row(1, [
            ("cgroup:/a", live + [US] * 2, dict(gen=4 * S, since_ns=4 * S)),
            ("cgroup:/b", [MS] * 2), ("other", dead + [US] * 9)]),
            now=11 * S))["rows"]
    equal({part["key"]: figures(part) for part in entry["parts"]},
          {"cgroup:/b": [1, MS], "other": [11, 11 * US]})


def test_saturated_total_is_estimated_and_marked():
    full = dict(total_ns=2**64 - 1, saturated=1)
    [entry] = between(snapshot(row(1, [S], **full)),
                      snapshot(row(1, [S, MS, MS], **full)))["rows"]
    near(entry["total_ns"], 2 * MS, 0.02)
    assert entry["saturated"]


def test_status_of_the_command_is_passed_on():
    option = proc(snapshot())
    contains(codetag(option, "--", "sh", "-c", "exit 7", status=7), "count")
    run(option, "--", "sh", "-c", "kill $$", status=128 + signal.SIGTERM)
    done = refused([option, "--", "./absent"], "cannot run ./absent")
    equal(done.stdout, "")


def test_signal_ends_the_command_and_still_reports():
    with Background(CODETAG, proc(snapshot()), "--", "sh", "-c",
                    "touch began; exec sleep 600") as tool:
        eventually(Path("began").exists, str)
        contains(tool.stop(signal.SIGINT), "up to")
        equal(tool.returncode, 128 + signal.SIGINT)
