# SPDX-License-Identifier: GPL-2.0
"""Repeats a test that failed while the host did not let the guest run."""
import collections
import functools
import os
import time

MOST_TRIES = 3
PATIENCE_SECONDS = 30

# Of the tries of noisy tests: all, those with a stop, and those repeated.
tally = collections.Counter()


def samples(offset):
    # On UML, only a new open() sees what the host has added.
    with open(os.environ['STOPS'], 'rb', buffering=0) as log:
        log.seek(offset)
        # One read: a slow guest would never catch up with the end.
        text = log.read(max(os.fstat(log.fileno()).st_size - offset, 0))
    return text[:text.rfind(b'\n') + 1]


def catch_up():
    """Returns an offset in the host's log before which all past stops lie."""
    offset = os.path.getsize(os.environ['STOPS'])
    deadline = time.monotonic() + PATIENCE_SECONDS
    # The first new sample may have been taken before this call.
    while (fresh := samples(offset)).count(b'\n') < 2:
        if time.monotonic() > deadline:
            raise TimeoutError('the host no longer logs stops')
        time.sleep(0.01)
    return offset + len(fresh)


def stopped_ms(offset):
    """Returns for how long the guest was stopped since catch_up()."""
    end = catch_up()
    return sum(map(int, samples(offset)[:end - offset].split())) / 1e6


def noisy(test=None, *, slack_ms=1):
    """Marks a test that can fail if the guest is stopped for slack_ms.

    Such a test compares two measurements, and a stop between the one's clock
    read and the other's spoils it. Any other failure is final.
    """
    if test is None:
        return functools.partial(noisy, slack_ms=slack_ms)

    @functools.wraps(test)
    def repeating(self):
        for tries in range(1, MOST_TRIES + 1):
            offset, failure = catch_up(), None
            try:
                test(self)
            except AssertionError as error:
                failure = error
            lost_ms = stopped_ms(offset)
            stopped = lost_ms >= slack_ms
            tally.update(tries=1, stopped=int(stopped))
            if failure is None:
                return
            stop = f'the guest was stopped for {lost_ms:.0f} ms'
            if not stopped or tries == MOST_TRIES:
                print(f'# {stop} in try {tries}; the slack is {slack_ms} ms')
                raise failure
            tally.update(repeated=1)
            # tests/run counts these lines.
            print(f'# repeating {test.__name__}: {stop}, and then',
                  repr(str(failure)[:300]))
            self.doCleanups()
            self.setUp()
    return repeating


def summary():
    return (f'the host stopped the guest in {tally["stopped"]} of '
            f'{tally["tries"]} tries that a stop can spoil; '
            f'{tally["repeated"]} of them failed and were repeated')
