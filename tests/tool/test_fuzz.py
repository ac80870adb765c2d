# SPDX-License-Identifier: GPL-2.0
"""A brief libFuzzer run for each parser. FUZZ_SECONDS makes it longer."""
import os
import subprocess
import zlib
from pathlib import Path

from fixtures import (MS, busy_machine, frame, hostile_machine, night, site,
                      snapshot)
from harness import CODETAG, ROOT
from recorder import pack, record
from test_accounts import slow, slow_span
from test_disks import commits, hung_disk, requests
from test_user_side import sampled_holder

SECONDS = os.environ.get("FUZZ_SECONDS", "4")


def fuzz(name, *seeds):
    folder = Path(CODETAG).parent
    Path("corpus").mkdir()
    for number, seed in enumerate(seeds):
        Path("corpus", str(number)).write_bytes(
            seed if isinstance(seed, bytes) else seed.encode())
    done = subprocess.run(
        [folder / f"fuzz-{name}", f"-max_total_time={SECONDS}", "-seed=1",
         "-timeout=20", "-close_fd_mask=3", f"-artifact_prefix={folder}/",
         "corpus"], capture_output=True, text=True, errors="replace")
    assert not done.returncode, done.stderr[-5000:]
    assert "\tNEW " in done.stderr, "the fuzzer reached nothing new"


def test_files_of_the_kernel():
    sites = "latency_sites - version: 1.0\nkind name=sleep state=on\n" \
        "site id=1 kind=span file=a.c line=1 func=f\n"
    fuzz("proc", "".join(busy_machine().values()) + sites,
         "".join([*busy_machine(1).values(), *busy_machine(2).values()]),
         "".join(hostile_machine().values()), "".join(requests().values()),
         "".join(hung_disk().values()))


def stalls():
    return night(30, ("/a/b", (10, 20, 900 * MS), dict(by=("x", "/c"), row=7)),
                 ("/a", (0, 30, MS), dict(blame="other", folded_ns=5)),
                 sites=[site(7, "f;g")])


def test_ledger_and_accounts():
    runs = stalls(), [slow(1, 1), slow(2, 2, outliers=slow_span(1))], \
        commits(30)
    runs += [sampled_holder()],
    fuzz("ledger", *("".join(text for files in run for text in files.values())
                     for run in runs))


def test_recordings():
    pack(stalls())
    state = "ledger state=on gen=1 since_ns=1"
    repeat = f"again base={zlib.crc32(state.encode())} first=0 count=1"
    for numbers in ([1], [2, 3, 4], [5, 6], [7]):
        record(map(busy_machine, numbers), "--zstd", "--append")
    fuzz("recording", "codetag_recording - version: 1.0\n" +
         frame(busy_machine(1)) + frame(busy_machine(2)),
         "codetag_recording - version: 1.2\n" +
         frame(snapshot(ledger=[state])) + frame(snapshot(ledger=[repeat])),
         Path("codetag.rec").read_bytes(),
         next(Path("log").iterdir()).read_bytes())


def test_changes_between_snapshots():
    fuzz("delta", "".join(frame(busy_machine(n)) + "\n" for n in (1, 3, 2)),
         b"\5a=\1 \2\2\x17\5\1\x18\2\7\0\1\3\1\x63")


def test_tables_of_causes():
    table = (ROOT / "tools/codetag/data/reasons.trans").read_text()
    fuzz("causes", table[:1000], "1 msleep .\n2\tsys_pause\tCaf\u00e9\n")


def test_command_lines():
    fuzz("options", "-d\n1.5s\n-p\n99.9,75\nline\n3-9\nfunc\nf*\\141\n--\nx",
         "--sort=p999\n-C\nrate,max\nmodule\n[a-z]-x\nkind\n*wait\n-n5",
         "-S\nFri 2027-01-15T03:10:07.5 UTC\n-U\n1h 2.5min ago")


def test_trace_events():
    fuzz("flow", "exec 0 1 0 0\nfork 1 1 2 0 sh\nout 3 1 0 0 sh\n"
         "in 5 1 0 0 sh\nlatency 7 1 2 5 wait a.c:1 [m] func:f name:n\n"
         "latency 8 1 2 5 io dev:vda op:read\n"
         "latency 9 1 1 8 sleep a;b[m]\nexit 9 2 0 0 dd\n")
