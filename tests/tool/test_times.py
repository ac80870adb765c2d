# SPDX-License-Identifier: GPL-2.0
"""Time zones, in what --since takes and in what is printed."""
import calendar
import os
import re
import time

from fixtures import recording
from harness import equal, refused
from recorder import ticking

BERLIN = "Europe/Berlin"


def in_zone(zone):
    return dict(env=os.environ | dict(TZ=zone))


def printed(text, zone):
    """An empty window's error says what it took the time for."""
    recording([ticking(1, wall=0)])
    done = refused(["-i", "test.rec", "--since", text], "has no",
                   **in_zone(zone))
    return re.search(r"since (.{19}( UTC| [-+]\d{4})?)", done.stderr)[1]


def test_the_nights_on_which_the_clocks_change():
    for zone, typed, reason in [
            (BERLIN, "2027-10-31 02:30", "+0200 for the first, or +0100"),
            ("UTC", f"2027-10-31 02:00 {BERLIN}", "twice"),
            (BERLIN, "2027-03-28 02:30", "skipped"),
            ("Australia/Lord_Howe", "2027-04-04 01:45", "+1100 for the first"),
            (BERLIN, "2027-03-28 02:30 CET", "CET was not in use")]:
        refused(["--since", typed], reason, **in_zone(zone))
    for zone, typed, meant in [
            (BERLIN, "2027-10-31 01:59", "2027-10-31 01:59:00 +0200"),
            (BERLIN, "2027-10-31 03:00", "2027-10-31 03:00:00 +0100"),
            (BERLIN, "2027-10-31 02:30 CEST", "2027-10-31 02:30:00 +0200"),
            (BERLIN, "2027-10-31 02:30 CET", "2027-10-31 02:30:00 +0100"),
            (BERLIN, "2027-03-28 03:00", "2027-03-28 03:00:00 +0200"),
            # Havana's clocks change at midnight.
            ("America/Havana", "2027-03-14", "2027-03-14 01:00:00 -0400"),
            ("America/Havana", "2027-11-07", "2027-11-07 00:00:00 -0400")]:
        equal(printed(typed, zone), meant)


def test_zones_are_right_or_refused():
    for zone, typed, meant in [
            ("UTC", "2027-01-15 03:10 CET", "2027-01-15 02:10:00 UTC"),
            ("UTC", "2027-07-15 03:10 cest", "2027-07-15 01:10:00 UTC"),
            ("UTC", "2027-07-15 03:10 EDT", "2027-07-15 07:10:00 UTC"),
            ("Europe/London", "2027-07-15 03:10 GMT",
             "2027-07-15 04:10:00 +0100"),
            ("Asia/Kolkata", "2027-07-15 03:10 IST",
             "2027-07-15 03:10:00 +0530"),
            ("Europe", "2027-07-15 03:10 +02:00", "2027-07-15 01:10:00 UTC")]:
        equal(printed(typed, zone), meant)
    for zone in "UTC", BERLIN:
        refused(["--since", "2027-07-15 03:10 CET"], "CET was not in use",
                **in_zone(zone))
    for name in "Europe", "Europe/", "IST", "UTC+2", "leapseconds", "pm":
        refused(["--since", f"03:10 {name}"], f"'{name}' is no time zone",
                **in_zone("UTC"))
    refused(["--since", "03:10"], "TZ is 'Europe'", **in_zone("Europe"))


def test_today_is_the_zones():
    for name, hours in ("+1200", 12), ("-1200", -12), ("Etc/GMT-12", 12):
        began, got = time.time(), printed(f"today {name}", "UTC")
        start = calendar.timegm(time.strptime(got, "%Y-%m-%d %H:%M:%S UTC"))
        equal((start + hours * 3600) % 86400, 0)
        assert began - 86400 < start <= time.time(), (name, got)


def test_a_printed_time_can_be_given_back_anywhere():
    for utc in "2027-10-31 00:30:00 UTC", "2027-10-31 01:30:00 UTC":
        for zone in BERLIN, "Asia/Kathmandu", "America/St_Johns":
            equal(printed(printed(utc, zone), "UTC"), utc)
