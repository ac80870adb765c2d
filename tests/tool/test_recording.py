# SPDX-License-Identifier: GPL-2.0
"""record, and reading recordings that are whole, mangled or damaged."""
import gzip
import json
import os
import random
import select
import signal
from pathlib import Path

from fixtures import (MS, busy_machine, frame, proc, recording, row, snapshot)
from harness import (CODETAG, Background, codetag, contains, equal, eventually,
                     exported, lacks, refused, run)

MANGLINGS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \t\n\n"),
    "no last newline": lambda data: data.rstrip(),
    "padding": lambda data: data.replace(b"\n", b"  \n  "),
    "all": lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n\r\n"),
}


def sample(count=4):
    path = recording(busy_machine(n) for n in range(1, count + 1))
    return Path(path).read_bytes()


def reading(data):
    Path("bad.rec").write_bytes(data)
    return ["export", "-i", "bad.rec"]


def test_writes_the_documented_format():
    codetag("record", proc(busy_machine()), "-c", "1")
    equal(Path("codetag.rec").read_text(),
          Path(recording([busy_machine()])).read_text())
    equal(Path("codetag.rec").stat().st_mode & 0o777, 0o600)
    equal(exported("-i", "codetag.rec"), exported("--proc=proc"))


def test_covers_a_command_and_keeps_each_outlier_once():
    proc(busy_machine(3), "later")
    codetag("record", proc(busy_machine()), "-I", "1h", "--", "cp", "-rT",
            "later", "proc")
    equal(exported("-i", "codetag.rec", "kind", "wait")["rows"][0]["count"], 4)
    equal(exported("-i", "codetag.rec", "--last", "kind",
                   "wait")["rows"][0]["count"], 6)
    text = codetag("record", "--proc=proc", "-c3", "-I1ms", "-o-")
    equal([text.count("\nsnapshot\n"), text.count("\noutlier ")], [3, 1])


def test_selectors_keep_only_their_rows():
    text = codetag("record", proc(busy_machine()), "-c1", "-o-", "kind",
                   "sleep")
    [entry] = exported("-i", "-", input=text)["rows"]
    equal(len(entry["parts"]), 2)
    lacks(text, "kind=span", "pipe_read")


def test_never_overwrites_unasked():
    args = ["record", proc(busy_machine()), "-c1", "-o", "test.rec"]
    data = sample()
    refused(args, "test.rec exists", "--append")
    refused(["record", "--proc=absent", "--force", "-o", "test.rec"], "absent")
    refused(["html", "test.rec", "-o", "test.rec"], "also an input")
    equal(Path("test.rec").read_bytes(), data)
    codetag(*args, "--force")
    equal(Path("test.rec").read_text().count("snapshot"), 1)
    Path("test.rec").write_text("my notes\n")
    refused(args + ["--append"], "not a recording")


def test_append_goes_on_after_a_cut():
    Path("test.rec").write_bytes(sample()[:-100])
    codetag("record", proc(busy_machine(9)), "-c1", "-o", "test.rec",
            "--append")
    done = refused(["export", "-i", "test.rec", "kind", "iwait"],
                   "cut short", "4 whole", status=3)
    equal(json.loads(done.stdout)["rows"][0]["count"], 8)


def test_survives_being_killed():
    path = Path("codetag.rec")
    with Background(CODETAG, "record", proc(busy_machine()), "-I1ms") as tool:
        eventually(lambda: path.exists() and
                   path.read_text().count("\nend ") > 5, str)
        tool.stop(signal.SIGKILL)
    whole = path.read_text().rsplit("snapshot\n", 1)[-1].count("end crc32=")
    done = run("export", "--last", "-i", path, status=0 if whole else 3)
    equal(len(json.loads(done.stdout)["rows"]), 5)


def test_compressed_recording_survives_ctrl_c_and_a_kill():
    for signal_ in (signal.SIGINT, signal.SIGKILL):
        path = Path(signal_.name)
        with Background(CODETAG, "record", "-z", "-o", path, "-I1h",
                        proc(busy_machine())) as tool:
            eventually(lambda: path.exists() and path.stat().st_size > 200,
                       str)
            tool.stop(signal_)
        text = gzip.decompress(path.read_bytes()).decode()
        equal(len(exported("-i-", "--last", input=text)["rows"]), 5)
    refused(["record", "-z", "--append", "--proc=proc"], "cat")


def test_warns_that_ctrl_c_ends_the_whole_pipeline():
    ours, theirs = os.openpty()
    with Background(CODETAG, "record", "-o-", proc(snapshot()),
                    stderr=theirs) as tool:
        tool.stdout.readline()
        eventually(lambda: select.select([ours], [], [], 0)[0], str)
        contains(os.read(ours, 999).decode(), "Ctrl-C", "--gzip")


def test_full_disk_is_an_error():
    refused(["record", proc(busy_machine()), "-o", "/dev/full"], "No space")
    refused(["--proc=proc", "-o", "/dev/full"], "No space")


def test_mangled_recordings_read_the_same():
    data = sample()
    expected = exported("-i", "test.rec")
    for mangle in MANGLINGS.values():
        equal(json.loads(codetag(*reading(mangle(data)))), expected)


def test_mangled_copies_of_proc_read_the_same():
    expected = exported(proc(busy_machine()))
    for mangle in MANGLINGS.values():
        for name, text in busy_machine().items():
            Path("proc", name).write_bytes(mangle(text.encode()))
        equal(exported("--proc=proc"), expected)


def test_cut_anywhere_loses_only_the_last_snapshot():
    expected = codetag(*reading(sample(3)))
    start, data = len(sample(3)), sample(4)
    cuts = [start + 1, start + 8, start + 9, len(data) - 2, len(data) - 12]
    for cut in cuts + random.Random(2).sample(range(start + 1, cuts[3]), 15):
        done = refused(reading(data[:cut]), "cut short", "3 whole", "again",
                       status=3)
        equal(done.stdout, expected)


def test_corrupt_snapshot_is_named_and_passed_over():
    start, end, data = len(sample(1)), len(sample(2)), sample(4)
    expected = exported("-i", "test.rec")["rows"][0]["total_ns"]
    rng = random.Random(3)
    for at in rng.sample(range(start, end - 1), 25):
        bad = bytearray(data)
        bad[at] ^= 1 << rng.randrange(8)
        done = refused(reading(bad), "bad.rec is c", "3 whole", status=3)
        equal(json.loads(done.stdout)["rows"][0]["total_ns"], expected)


def test_recording_of_the_first_release():
    """Its codetag made the recording in a guest, and then the CSV from it."""
    folder = Path(__file__).with_name("released")
    _, *expected = (folder / "1.0.csv").read_text().splitlines()
    lines = codetag("export", "-fcsv", "-i", folder / "1.0.rec").splitlines()
    assert len(lines) > 10
    equal([line.rsplit(",", 3)[0] for line in lines], expected)


def test_recordings_of_later_versions():
    """Made on Debian's 6.12 during an fsync, and each CSV by the same tool."""
    folder = Path(__file__).with_name("released")
    for version, outliers, causes in ("1.1", 7, 12), ("2.0", 20, 29):
        path = folder / f"{version}.rec"
        assert path.read_bytes().startswith(
            f"codetag_recording - version: {version}".encode())
        equal(codetag("export", "-fcsv", "-i", path),
              path.with_suffix(".csv").read_text())
        text = codetag("outliers", "-i", path)
        equal((text.count(" began "), text.count("\n  cause ")),
              (outliers, causes))


def test_joined_recordings():
    data = sample()
    equal(json.loads(codetag(*reading(data + data)))["interval_ns"],
          2 * exported("-i", "test.rec")["interval_ns"])


def test_what_is_no_recording_is_named():
    data = sample()
    for content, words in [
            (b"", ["is empty", "codetag record"]),
            (data[:33], ["cut short", "record again"]),
            (data[:200], ["cut short", "no whole snapshot"]),
            (b"\x7fELF\0\0\n", ["not a recording"]),
            (b"x" * (2**20 + 1), ["limit of 1 MiB"]),
            (gzip.compress(data), ["compressed", "zcat"]),
            (data.decode().encode("utf-16"), ["UTF-16", "iconv"]),
            (data.replace(b"\n", b"\r"), ["CR alone"]),
            (b"Latency Top version : v0.1\n", ["LATENCYTOP"]),
            (busy_machine()["histograms"].encode(), ["--proc"]),
            (data.replace(b"1.2", b"2.0", 1), ["2.0", "update codetag"])]:
        equal(refused(reading(content), *words).stdout, "")
    refused(["-i", "absent"], "cannot open absent")
    refused(["-i", "."], "holds no recording")


def test_newer_kernel_format_inside_a_recording():
    files = snapshot(row(1, [MS]))
    newer = files | dict(status="latency_status - version: 3.1\n")
    refused(["-i", recording([files, newer])], "3.1", "update codetag")
    extra = files | dict(novel="latency_novel - version: 9.0\nrow ?\n")
    contains(frame(extra), "row ?")
    equal(len(exported("-i", recording([extra]))["rows"]), 1)
