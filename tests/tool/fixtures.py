# SPDX-License-Identifier: GPL-2.0
"""Writes the kernel's files and recordings from lists of durations.

This follows Documentation/abi.rst and tool.rst, and shares no code with the
tool, so the durations are the truth that its figures are held against.
"""
import zlib
from collections import Counter
from pathlib import Path

US, MS, S = 10**3, 10**6, 10**9
# The machine booted at 2027-01-15 08:00:00 UTC.
WALL_OFFSET = 1_800_000_000 * S

HOSTILE_NAMES = [
    b'a b\n"<c>', b"other", b"", b"=cmd|'x'!A1", b"\x1b]0;pwned\x07",
    b"</script><img>", b"\xff\xc2\x9b31m", "caf\u00e9;\\1".encode(),
    b"+1", b"-1", b"@x", b" =1", b"\t=1", "\u202eabc".encode(),
]


def escape(raw):
    return "".join(chr(byte) if 0x21 <= byte <= 0x7e and byte != 0x5c
                   else f"\\{byte:03o}" for byte in raw) or "\\000"


def bucket(ns):
    width = 1 << max(ns.bit_length() - 6, 0)
    return ns - ns % width, ns - ns % width + width - 1


def record(type_, fields):
    return " ".join([type_] + [f"{key}={value}" for key, value
                               in fields.items() if value is not None])


def tally(events, comm):
    buckets = sorted(Counter(map(bucket, events)).items())
    return dict(
        gen=1, since_ns=0, count=len(events), total_ns=sum(events),
        min_ns=min(events), max_ns=max(events), unbucketed=0, saturated=0,
        worst_ns=max(events), worst_time_ns=5 * S, worst_cpu=1, worst_pid=731,
        worst_comm=comm, buckets=",".join(f"{low}-{high}:{count}"
                                          for (low, high), count in buckets))


def row(id_, events, parts=(), **fields):
    """parts is a list of (key, durations) or (key, durations, fields)."""
    place = {} if "site" in fields else \
        dict(file="fs/foo.c", line=10 * id_, func=f"f{id_}")
    split = parts[0][0].split(":")[0] if parts else "off"
    lines = [record("row", dict(
        id=id_, kind="span", **place, threshold_ns="off", split=split,
        filter="off", **tally(events, "fio")) | fields)]
    for key, durations, *more in parts:
        lines.append(record("part", dict(id=id_, key=key) |
                            tally(durations, "fio") | dict(*more)))
    return "\n".join(lines)


def split_row(id_, parts, **fields):
    return row(id_, [ns for part in parts for ns in part[1]], parts, **fields)


def shares(id_, parts):
    """The lines that follow those of a row that is split by blame."""
    return "\n".join(record("share", dict(id=id_, key=f"blame:cgroup:{path}") |
                            tally(durations, "fio") | dict(*more))
                     for path, durations, *more in parts)


def outlier(seq, type_="outlier", **fields):
    return record(type_, dict(
        seq=seq, id=1, start_ns=3 * S, duration_ns=12 * MS, cpu=1, pid=731,
        comm="fio", prio=120, kind="span", file="fs/foo.c", line=10,
        func="f1", stack="f1;submit_bio;xfs_write[xfs]") | fields)


def cause(seq, hop, **fields):
    return record("cause", dict(
        seq=seq, hop=hop, pid=731, comm="fio", kind="sleep",
        duration_ns=11 * MS, site="jbd2_log_wait_commit[jbd2];do_fsync",
        via="schedule", blame="task:jbd2/vda-8") | fields)


def account(seq, *causes, sites=()):
    """The lines after an outlier's causes. Each of causes is a dictionary."""
    return [site.replace("site ", f"account_site seq={seq} ", 1)
            for site in sites] + \
        [record("account", dict(seq=seq) | cause) for cause in causes]


def site(id_, stack, **fields):
    """What a cause with row=id_ refers to."""
    return record("site", dict(id=id_, kind="sleep", site=stack,
                               via="schedule") | fields)


def held(n, cgroup, ns, what="wakeup", by=None, **fields):
    """An entry of the ledger. by is the culprit's name and its cgroup."""
    blame = dict(blame=f"task:{by[0]}", blame_cgroup=by[1]) if by else {}
    return record("held", dict(n=n, cgroup=cgroup, what=what) | blame |
                  fields | dict(ns=ns))


def ledger(*lines, state="on", gen=1, since_ns=1):
    """For snapshot(ledger=...): the sites, and then the entries by n."""
    return [f"ledger state={state} gen={gen} since_ns={since_ns}", *lines]


def night(seconds, *loads, step=10, sites=(), **fields):
    """Snapshots from 100 s after boot. A load is the arguments of held(), from
    cgroup on, with (from, to, ns each second) in place of ns; those times are
    seconds from the first snapshot."""
    for now in range(0, seconds + 1, step):
        entries = [
            held(n, cgroup, (min(now, end) - begin) * rate, **dict(*more))
            for n, (cgroup, (begin, end, rate), *more) in enumerate(
                sorted(loads, key=lambda load: load[1][0]), 1) if now > begin]
        yield snapshot(row(1, [MS]), now=(100 + now) * S,
                       ledger=ledger(*sites, *entries), **fields)


def kinds(**splits):
    """The module build's "kind" records."""
    lacking = ["irqsoff", "preemptoff", "critical"]
    return [record("kind", dict(
        name=name, threshold_ns="off", split=splits.get(name, "off"),
        filter="off", state="on" if "wait" in name else "off",
        available=int(name not in lacking)))
        for name in "wait iwait sleep isleep wakeup timer preempted throttled "
        "lock reclaim hardirq softirq call io".split() + lacking]


def snapshot(*rows, now=10 * S, boot="b-1", pending=(), outliers=(),
             sites=(), wall=WALL_OFFSET, ledger=None, **status):
    """The text of each file, by its name."""
    status = dict(state="enabled", filtered=0, lost_negative=0, lost_rows=0,
                  last_error="none") | status
    files = dict(
        outliers=outliers,
        pending=["# age_ns pid comm kind callsite", *pending],
        ledger=ledger,
        histograms=[f"boot id={boot} now_ns={now} "
                    f"wall_offset_ns={wall}", *rows],
        status=[f"{name} {value}" for name, value in status.items()],
        sites=sites)
    return {name: "\n".join([f"latency_{name} - version: 1.0", *lines, ""])
            for name, lines in files.items() if lines is not None}


def proc(files, folder="proc"):
    """Writes a stand-in for /proc/latency; returns the option to read it."""
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "control").touch()
    for name, text in files.items():
        Path(folder, "new").write_text(text)
        Path(folder, "new").rename(Path(folder, name))
    return f"--proc={folder}"


def frame(files):
    body = "".join(line + "\n" for name, text in files.items()
                   if name != "sites" for line in text.splitlines()
                   if not line.startswith("#"))
    return f"snapshot\n{body}end crc32={zlib.crc32(body.encode()):08x}\n"


def recording(snapshots, path="test.rec"):
    with open(path, "w") as file:
        file.write("codetag_recording - version: 1.2\n")
        file.writelines(map(frame, snapshots))
    return path


def busy_machine(seconds=1):
    """A bit of everything, growing with time."""
    return snapshot(
        row(1, [10 * US, 20 * US, 3 * MS] * seconds, name="miss",
            module="foo_mod"),
        row(2, [8 * MS] * 2 * seconds, kind="wait", file="mm/filemap.c"),
        row(3, [S] * seconds, kind="iwait", file="fs/pipe.c"),
        split_row(4, [("task:7", [40 * MS] * seconds, dict(tgid=7, comm="dd")),
                      ("other", [MS] * seconds)], kind="sleep",
                  site="folio_wait_bit_common;filemap_read;xfs_read[xfs]"),
        row(5, [50 * US] * 5 * seconds, kind="wakeup", site="class:fair"),
        now=(10 + seconds) * S, outliers=[outlier(seconds)],
        pending=["12000431877 731 fio wait fs/foo.c:120 [foo] func:foo_drain",
                 "- 802 sync sleep __mutex_lock;foo_flush[foo];ksys_sync",
                 "80100000000 88 sh iwait fs/pipe.c:391 func:pipe_read"])


def hostile_machine(times=1):
    names = list(map(escape, HOSTILE_NAMES))
    parts = [(f"task:{pid}", [MS] * times, dict(tgid=pid, comm=name))
             for pid, name in enumerate(names, 1)]
    return snapshot(
        *(row(id_, [(99 - id_) * S] * times, name=name, worst_comm=name)
          for id_, name in enumerate(names, 1)),
        split_row(99, parts, kind="sleep", site="msleep"), now=times * S,
        pending=[f"5 1 {name} wait a.c:1 func:f" for name in names],
        outliers=[outlier(seq, comm=name)
                  for seq, name in enumerate(names, 1)])
