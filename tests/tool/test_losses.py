# SPDX-License-Identifier: GPL-2.0
"""Only the outliers that no snapshot has are lost."""
from pathlib import Path

from fixtures import MS, S, cause, outlier, proc, recording
from harness import codetag, contains, equal, exported, lacks
from recorder import record, ticking
from test_window import window

RING = 256


def after(second, count, unread=0, since=0, **fields):
    """The kernel after count outliers, of which unread came while we read."""
    files = ticking(second, outliers=[
        outlier(seq, start_ns=since * S + seq * MS, duration_ns=MS // 2,
                name="odd" if seq % 2 else "even")
        for seq in range(max(count - unread - RING, 0) + 1,
                         count - unread + 1)],
        lost_outliers_overwritten=max(count - RING, 0), **fields)
    return files | dict(status=files["status"] + f"outliers {count}\n")


def lost(*args):
    return exported(*args)["counters"]["lost_outliers_overwritten"]


def test_recorded_outliers_are_not_lost():
    snapshots = [after(10 + step, 100 * step) for step in range(6)]
    record(snapshots)
    for source in "log", recording(snapshots):
        equal(codetag("outliers", "-i", source).count(" began "), 500)
        equal(lost("-i", source), 0)
        for args in (["report"], ["report", "--last"], ["outliers"],
                     ["pending"], ["reasons"], ["why", "--outlier", "last"]):
            lacks(codetag(*args, "-i", source), "Lost", "overwritten")
        lacks(codetag("html", source), "# Lost")
    live = proc(snapshots[-1])
    lacks(codetag(live) + codetag("export", "-fprometheus", live),
          "overwritten")
    text = codetag("outliers", live)
    contains(text, "no longer holds 244 older outliers")
    lacks(text, "Lost")


def test_a_window_says_how_many_it_lacks():
    record([after(10, 300), after(11, 310), after(12, 600), after(13, 610),
            after(14, 1000)])
    for span, count in ((10, 11), 0), ((10, 13), 34), ((12, 13), 0), \
            ((13, 14), 134), ((10, 14), 168):
        equal(lost("-i", "log", *window(*span)), count)
    said = "# Lost: outliers_overwritten 168."
    for args in ["report"], ["outliers"], ["why", "--outlier", "last"]:
        equal(codetag(*args, "-i", "log", *window(0, 14)).count(said), 1)
    contains(codetag("html", "log"), said)


def test_listed_and_lost_add_up_in_a_storm():
    snapshots = [after(10, 0), after(11, 500, unread=7), after(12, 900),
                 after(13, 1500, unread=300), after(14, 1500)]
    for args in ["--dir", "log"], ["-o", "text.rec"]:
        record(snapshots, *args)
        listed = codetag("outliers", "-i", args[1]).count(" began ")
        equal(listed + lost("-i", args[1]), 1500)


def test_a_peak_is_stored_once_and_is_not_lost():
    def with_peaks(files, *seqs):
        head, rest = files["outliers"].split("\n", 1)
        lines = [line for seq in seqs for line in (
            outlier(seq, "peak_outlier", start_ns=seq * 100 * MS,
                    duration_ns=S), "peak_" + cause(seq, 0))]
        return files | dict(outliers="\n".join([head, *lines, rest]))

    snapshots = [after(10, 5), with_peaks(after(12, 500), 3, 105),
                 *(with_peaks(after(second, 500), 3, 105)
                   for second in (14, 16))]
    record(snapshots, "-o", "text.rec")
    text = Path("text.rec").read_text()
    equal([text.count(f"{word} seq={seq} ") for word, seq in (
        ("outlier", 3), ("outlier", 105), ("cause", 105))], [1, 1, 1])
    record(snapshots)
    equal(codetag("outliers", "-i", "log").count("#105 began"), 1)
    equal(lost("-i", "log"), 244 - 5 - 1)
    contains(codetag("why", "--outlier", "longest", "-i", "log",
                     *window(10, 11)), "Outlier 105 ", "jbd2/vda-8")


def test_what_selectors_leave_out_is_not_lost():
    record((after(10 + step, 201 * step) for step in range(5)),
           "--dir", "log", "name", "even")
    equal(lost("-i", "log"), 0)


def test_numbers_start_again():
    record([after(10, 0), after(11, 200), after(20, 300, since=15),
            after(30, 260, since=25), after(5, 257, boot="b-2")])
    equal(lost("-i", "log"), 44 + 4 + 1)


def test_a_live_interval():
    for count, said in (400, []), (600, ["# Lost: outliers_overwritten 44."]):
        proc(after(11, count), "later")
        text = codetag("outliers", proc(after(10, 300)), "-I1h", "--", "cp",
                       "-rT", "later", "proc")
        equal([line for line in text.splitlines() if "Lost" in line], said)
