# SPDX-License-Identifier: GPL-2.0
"""Which files of a directory go, when the clock cannot be trusted."""
import os
import shutil
import time
from pathlib import Path

from fixtures import S, WALL_OFFSET
from harness import equal, exported
from recorder import record, ticking

DAY = 86400


def restart(day, error=0, *args, booted=0, second=1):
    """One run on that true day, with a clock that is so many days wrong."""
    since_boot = (day - booted) * DAY + second
    record([ticking(since_boot + step, boot=f"b-{booted}",
                    wall=WALL_OFFSET + (booted + error) * DAY * S)
            for step in (0, 1)], "--dir", "log", "--max-age", "4d", *args)


def name(day):
    return time.strftime("%F.rec", time.gmtime(WALL_OFFSET // S + day * DAY))


def holds(*days):
    equal(sorted(os.listdir("log")), sorted(map(name, days)))


def fill():
    for day in range(6):
        restart(day)
    holds(1, 2, 3, 4, 5)


def test_restarts_with_a_clock_that_is_ahead():
    for booted in 0, 5:
        shutil.rmtree("log", ignore_errors=True)
        fill()
        for second, error in enumerate([40, 40, 40, 400, 40], 1):
            restart(5, error, booted=booted, second=10 * second)
        holds(1, 2, 3, 4, 5, 45, 405)


def test_a_leap_while_it_runs():
    fill()
    record([ticking(5 * DAY + second, boot="b-0",
                    wall=WALL_OFFSET + 40 * DAY * S * (second > 10))
            for second in (10, 11, 12)], "--dir", "log", "--max-age", "4d")
    holds(1, 2, 3, 4, 5, 45)


def test_days_go_at_their_true_age_while_the_clock_is_wrong():
    for error in 40, -20000:
        shutil.rmtree("log", ignore_errors=True)
        fill()
        restart(5, error, booted=5, second=10)
        restart(6, error, booted=6, second=5)
        restart(7, error, booted=6, second=5)
        holds(3, 4, 5, 5 + error, 6 + error, 7 + error)
        restart(7, booted=6, second=20)
        holds(3, 4, 5, 5 + error, 6 + error, 7 + error, 7)
        for day in range(8, 13):
            restart(day, booted=6, second=5)
        holds(8, 9, 10, 11, 12)


def test_the_cap_on_size_takes_what_was_written_first():
    restart(0, 40)
    restart(0, second=10)
    restart(1, -9000)
    room = sum(path.stat().st_size for path in Path().glob("log/*"))
    record([ticking(2 * DAY, boot="b-0")], "--dir", "log",
           "--max-size", room + 100)
    holds(0, -8999, 2)


def test_the_latest_is_not_what_has_the_latest_date():
    for error in 40, -40:
        shutil.rmtree("log", ignore_errors=True)
        restart(0, max(error, 0))
        restart(0, min(error, 0), second=10)
        equal(exported("-i", "log", "--last")["now_ns"], 11 * S)


def test_a_stray_file_from_the_future_costs_no_other():
    restart(400)
    os.rename("log", "stray")
    fill()
    shutil.copy(Path("stray", name(400)), "log")
    Path("log", name(900)).touch()
    restart(5, second=10)
    holds(1, 2, 3, 4, 5, 400, 900)


def test_an_empty_file_from_a_power_cut_costs_no_other():
    fill()
    restart(5, 40, second=10)
    Path("log", name(46)).touch()
    restart(6, 40, booted=6)
    holds(2, 3, 4, 5, 45, 46)


def test_nights_count_and_so_does_a_long_stop_within_one_boot():
    for day in range(6):
        restart(day, booted=day)
    holds(1, 2, 3, 4, 5)
    restart(40, booted=5)
    holds(40)
