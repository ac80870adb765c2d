# SPDX-License-Identifier: GPL-2.0
"""What codetag check says where there is no kernel to check."""
import os
from pathlib import Path

from harness import equal, lacks, refused


def test_without_a_module_it_names_the_cures():
    for form in "text", "json":
        done = refused(["check", "--proc=latency", "--format", form],
                       "there is no latency", "modprobe latency_stats",
                       "linux-headers-" + os.uname().release,
                       "mokutil --import", "CONFIG_CODETAG_TIME_STATS=y")
        lacks(done.stderr, "-i FILE")
        equal(done.stdout, "")


def test_copy_is_refused_and_gets_no_rules():
    Path("copy").mkdir()
    Path("copy/control").touch()
    refused(["check", "--proc=copy"], "only a running kernel")
    equal(Path("copy/control").read_text(), "")


def test_bad_arguments():
    refused(["check", "--proc=latency", "-f", "csv"], "text or json")
    refused(["check", "--proc=latency", "kind", "wait"], "no selector")
