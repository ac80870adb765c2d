# SPDX-License-Identifier: GPL-2.0
"""record --zstd and --dir: what they keep, and what they live through."""
import json
import os
import random
import re
import resource
import signal
from pathlib import Path

from fixtures import (MS, S, busy_machine, cause, hostile_machine, outlier,
                      proc, recording, row, shares, snapshot, split_row)
from harness import (CODETAG, PATIENCE, Background, codetag, contains, equal,
                     eventually, exported, refused, run)
from recorder import Recorder, record, ticking

DAY = 86400
TODAY = Path("log/2027-01-15.rec")
CHAIN_START = b"codetag_recording - version: 2.1 zstd\n"


def packed(snapshots):
    record(snapshots, "--zstd", "--force", "-o", "packed.rec")
    return Path("packed.rec").read_bytes()


def events(*args):
    return exported("-i", "log", *args)["rows"][0]["count"]


def changing_machine(count):
    """Rows and parts that come, grow, are reset and go."""
    rng, rows = random.Random(5), {}
    for second in range(1, count + 1):
        for id_ in rng.sample(range(1, 30), 8):
            gen, parts = rows.setdefault(id_, (second, {}))
            parts.setdefault(f"cpu:{rng.randrange(4)}", []).extend(
                rng.randrange(2 ** rng.randrange(1, 50)) for _ in range(5))
        rows.pop(rng.randrange(1, 30), None)
        yield snapshot(
            *(split_row(id_, sorted(parts.items()), gen=gen)
              for id_, (gen, parts) in sorted(rows.items())),
            now=second * S, lost_rows=second // 3,
            pending=[f"{rng.randrange(S)} {pid} sh wait a.c:1 func:f"
                     for pid in rng.sample(range(1, 9), 3)],
            outliers=[outlier(second, start_ns=second * S - 20 * MS),
                      cause(second, 0, pid=rng.randrange(3))])


def test_reads_as_the_text_does():
    odd = row(7, [1], count="007", total_ns=2**64 - 1, saturated=1,
              buckets="1-1:07,2-2:0", **{f"new{n}": n for n in range(40)})
    for snapshots in ([*changing_machine(60)], [hostile_machine(9)] * 2,
                      [snapshot(odd)]):
        packed(snapshots)
        record(snapshots, "--force", "-o", "text.rec")
        for args in (["export"], ["export", "--last"], ["outliers"],
                     ["pending"], ["html"]):
            equal(codetag(*args, "-i", "packed.rec"),
                  codetag(*args, "-i", "text.rec"))


def test_what_stays_the_same_takes_no_room():
    rows = [row(id_, [id_ * MS, id_ * S]) for id_ in range(2, 300)]
    one, many = (len(packed(ticking(second, *rows)
                            for second in range(1, count + 1)))
                 for count in (1, 21))
    assert (many - one) / 20 < 60, (one, many)


def test_shares_take_the_room_of_parts_and_come_back():
    def at(second, type_):
        lines = shares(1, [(f"/{n}", [n * MS] * second) for n in range(1, 9)])
        return snapshot(split_row(1, [("blame:task:a", [MS] * 8 * second)],
                                  kind="wakeup", site="class:fair"),
                        lines.replace("share ", type_ + " "), now=second * S)

    as_parts, as_shares = (len(packed(at(n, type_) for n in range(1, 21)))
                           for type_ in ("part", "share"))
    assert as_shares < as_parts + 20, (as_parts, as_shares)
    text = codetag("export", "-fprometheus", "-i", "packed.rec")
    contains(text, "cgroup:/8")
    equal(text, codetag("export", "-fprometheus", proc(at(20, "share"))))


def test_rows_that_differ_only_in_why_they_are_held_up():
    whys = [None, "write", "futex"]
    packed(snapshot(*(row(id_, [MS] * (1 + id_ * second), kind="isleep",
                          site="f;g", held=why)
                      for id_, why in enumerate(whys, 1)), now=second * S)
           for second in range(1, 6))
    equal({entry.get("held"): entry["count"]
           for entry in exported("-i", "packed.rec")["rows"]},
          dict(zip(whys, [4, 8, 12])))


def allocated(snapshots, *args):
    """Bytes, by the sanitizer's count: a measure of work that is no time."""
    packed(snapshots)
    errors = run(*args, "packed.rec", env=os.environ | dict(
        ASAN_OPTIONS="exitcode=99:atexit=1:print_stats=1")).stderr
    return int(re.search(r"Stats: (\d+)M malloced", errors)[1]) << 20


def test_work_is_in_proportion_to_what_changes():
    def machine(count, flood, kept):
        """A flood of cgroups, three more a second, and so many that stay."""
        lines = []
        for second in range(1, count + 1):
            new = flood if second == 2 else 3
            lines += [part.replace("@", str(len(lines) + n))
                      for n in range(new)]
            whole = row(1, [MS] * len(lines), split="cgroup")
            yield snapshot(whole, *lines[-max(new, kept):], now=second * S)

    def per_snapshot(*how):
        few, many = (allocated(machine(count, *how), "html")
                     for count in (5, 45))
        return (many - few) / 40

    part = split_row(1, [("cgroup:/@", [MS])]).splitlines()[1]
    quiet = per_snapshot(3, 3)
    for how in (4200, 3), (1000, 1000):
        assert (busy := per_snapshot(*how)) < 1.5 * quiet, (how, busy, quiet)
        [entry] = exported("-i", "packed.rec")["rows"]
        equal(len(entry["parts"]), min(entry["count"], 4096 + 1))
        equal(sum(part["count"] for part in entry["parts"]), entry["count"])


def test_cut_anywhere_loses_only_the_last_snapshot():
    snapshots = [busy_machine(n) for n in range(1, 5)]
    start = len(packed(snapshots[:3]))
    expected = codetag("export", "-i", "packed.rec")
    data = packed(snapshots)
    for cut in [1, 13, 14, 15, len(data) - start - 1]:
        for zeros in (0, 4096):
            Path("bad.rec").write_bytes(data[:start + cut] + bytes(zeros))
            equal(refused(["export", "-i", "bad.rec"], "cut short", "3 whole",
                          status=3).stdout, expected)


def test_corruption_costs_the_rest_of_one_chain():
    snapshots = [ticking(second) for second in range(1, 371)]
    start, end = len(packed(snapshots[:5])), len(packed(snapshots[:6]))
    data = packed(snapshots)
    equal(data.count(CHAIN_START), 2)
    for at in range(start, end, 3):
        bad = bytearray(data)
        bad[at] ^= 4
        Path("bad.rec").write_bytes(bad)
        done = refused(["export", "-i", "bad.rec"], "corrupt", "15 whole",
                       status=3)
        equal(json.loads(done.stdout)["rows"][0]["count"], 369)
    equal(exported("-i", "bad.rec", "--since", "2027-01-15 08:06:05 UTC",
                   "--until", "2027-01-15 08:06:08 UTC")["rows"][0]["count"],
          3)


def test_joined_appended_and_piped():
    text = Path(recording([ticking(3), ticking(4)])).read_bytes()
    Path("all.rec").write_bytes(packed([ticking(1), ticking(2)]) + text +
                                packed([ticking(5)]))
    record([ticking(6)], "--zstd", "--append", "-o", "all.rec")
    with Background("cat", "all.rec") as cat:
        equal(exported("-i-", stdin=cat.stdout)["rows"][0]["count"], 5)
    append = ["record", proc(ticking(7)), "-c1", "--append", "-o"]
    refused([*append, "all.rec"], "with --zstd")
    refused([*append, "test.rec", "--zstd"], "without --zstd")


def test_a_file_for_each_day():
    midnight = 16 * 3600
    record(ticking(midnight + second) for second in range(-3, 4))
    equal(sorted(os.listdir("log")), [TODAY.name, "2027-01-16.rec"])
    equal([Path("log").stat().st_mode & 0o777, TODAY.stat().st_mode & 0o777],
          [0o700, 0o600])
    equal(events(), 6)
    equal(events("--since", "2027-01-15 23:59:59.5 UTC",
                 "--until", "2027-01-16 00:00:01 UTC"), 2)
    equal(exported("-i", "log/2027-01-16.rec")["rows"][0]["count"], 3)


def test_old_days_go_and_other_files_stay():
    others = ["2020-01-01.rec.bak", "2020-1-1.rec", "notes"]
    os.mkdir("log")
    for name in others:
        Path("log", name).touch()
    record((ticking(1 + day * DAY) for day in range(5)),
           "--dir", "log", "--max-age", "2d")
    equal(sorted(os.listdir("log")),
          sorted(others + [f"2027-01-{day}.rec" for day in (17, 18, 19)]))


def test_size_is_capped_within_one_day_too():
    def check():
        assert sum(path.stat().st_size
                   for path in Path().glob("log/*")) <= 4096

    with Recorder(200, "--dir", "log", "--max-size", "4K") as recorder:
        for second in range(1, 201):
            recorder.feed(ticking(second), before=check)
        equal(recorder.finish(), "")
    assert not TODAY.exists()
    equal(events("--last"), 200)
    assert events() > 20
    contains(run("record", proc(ticking(201)), "-c1", "--dir", "log",
                 "--max-size", "100", status=2).stderr, "too large")
    equal(events("--last"), 200)


def test_size_cap_spares_the_file_that_is_being_written():
    """The other file passes for the later one."""
    record([ticking(1), ticking(2)])
    Path("log/2027-01-16.rec").write_bytes(bytes(8192))
    record([ticking(3), ticking(4)], "--dir", "log", "--max-size", "8K")
    equal(os.listdir("log"), [TODAY.name])
    equal(events(), 3)


def test_goes_on_after_a_kill():
    with Recorder(9, "--dir", "log") as recorder:
        recorder.feed(ticking(1), ticking(2), ticking(3))
        with recorder.open("outliers"):
            refused(["record", proc(ticking(1)), "--dir", "log"], "another")
            recorder.stop(signal.SIGKILL)
    equal(events(), 2)
    record([ticking(4), ticking(5)])
    equal(events(), 4)


def test_goes_on_after_a_power_cut():
    start = len(packed([ticking(1), ticking(2)]))
    data = packed([ticking(1), ticking(2), ticking(3)])
    os.mkdir("log")
    for cut in [0, 9, 30, 37, 38, 45, 99, start + 5, start + 14, start + 20]:
        for zeros in (0, len(data) - cut):
            TODAY.write_bytes(data[:cut] + bytes(zeros))
            if cut > start:
                equal(events(), 1)
            record([ticking(10), ticking(11)])
            equal(events(), 10 if cut > start else 1)


def test_goes_on_after_a_full_disk():
    """A limit on the file's size fails a write half-way, as that does."""
    def room(more):
        limit = TODAY.stat().st_size + more
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (limit, -1))

    late = dict(outliers=[outlier(1, start_ns=2 * S)])
    with Recorder(8, "--dir", "log") as recorder:
        recorder.feed(ticking(1), ticking(2))
        recorder.feed(ticking(3, **late), ticking(4, **late),
                      before=lambda: room(20))
        recorder.feed(ticking(5, **late), ticking(6, **late),
                      before=lambda: equal(
                          exported("-i", TODAY)["rows"][0]["count"], 1))
        recorder.feed(ticking(7, **late), ticking(8, **late),
                      before=lambda: room(10**6))
        warning, relief = recorder.finish().splitlines()
    contains(warning, "cannot write", "go on")
    contains(relief, "again", "that have waited")
    equal(events(), 7)
    contains(codetag("html", "log"), '"snapshots":8')
    text = codetag("outliers", "-i", "log")
    equal((text.count("#1 began"), text.count("# Gap")), (1, 0))


def test_says_what_a_full_disk_has_cost_at_the_end():
    with Recorder(4, "--dir", "log") as recorder:
        recorder.feed(ticking(1), ticking(2))
        recorder.feed(ticking(3), ticking(4), before=lambda: resource.prlimit(
            recorder.pid, resource.RLIMIT_FSIZE, (1, -1)))
        contains(recorder.finish(), "last 2 snapshots could not be written")


def test_a_stalled_output_keeps_the_newest_and_all_outliers():
    """Nobody reads the pipe until all 80 MB of snapshots are taken."""
    ballast = "latency_later - version: 1.0\n" + ("x" * 9999 + "\n") * 100
    with Recorder(81, "-o-") as recorder:
        for second in range(1, 82):
            files = ticking(second, outliers=[
                outlier(second, start_ns=second * S - 20 * MS),
                cause(second, 0)])
            recorder.feed(files | dict(status=files["status"] + ballast),
                          before=str if second in (2, 81) else None)
        text, errors = recorder.communicate(timeout=PATIENCE)
    Path("out.rec").write_text(text)
    kept = [int(now) // S for now in re.findall(r"now_ns=(\d+)", text)]
    dropped = 81 - len(kept)
    assert 10 < dropped < 20, kept
    equal(kept, [1, *range(2 + dropped, 82)])
    contains(errors, f"after {dropped} snapshots that had to be dropped")
    listing = codetag("outliers", "-i", "out.rec")
    equal(re.findall(r"#(\d+) began", listing), list(map(str, range(1, 82))))
    equal(listing.count("cause 0:"), 81)
    contains(listing, f"# Lost: snapshots {dropped}.")


def test_goes_on_when_its_file_is_removed():
    with Recorder(4, "--dir", "log") as recorder:
        recorder.feed(ticking(1), ticking(2))
        recorder.feed(ticking(3), ticking(4), before=TODAY.unlink)
        equal(recorder.finish(), "")
    equal(events(), 1)


def test_waits_for_the_module_and_ends_well():
    with open("errors", "w") as errors, Background(
            CODETAG, "record", proc(ticking(1)), "--dir", "log", "-I10ms",
            stderr=errors) as tool:
        eventually(TODAY.exists, str)
        os.rename("proc", "gone")
        eventually(lambda: "go on" in Path("errors").read_text(), str)
        proc(ticking(2), "gone")
        os.rename("gone", "proc")
        eventually(lambda: "recording again" in Path("errors").read_text(),
                   str)
        tool.stop(signal.SIGTERM)
        equal(tool.returncode, 0)
    equal(events(), 1)


def test_options_that_do_not_fit():
    Path("file").touch()
    for line, word in [("--dir d -o x", "--output"), ("--max-age 1d", "--dir"),
                       ("--zstd -z", "--gzip"), ("--dir file", "directory"),
                       ("--dir d --max-size 1X", "500M"),
                       ("--dir a/b", "cannot make")]:
        refused(["record", proc(ticking(1)), *line.split()], word)
