# SPDX-License-Identifier: GPL-2.0
"""Holds the rows of modules/torture_load.c to what that module recorded."""
import collections
import random

import guest
import procfs
from procfs import check

MODULE = 'torture_load'
# The one site that times a real span, so that only its count is known.
SPAN = 'a_burst'


def command(word):
    guest.write_file(f'/sys/module/{MODULE}/parameters/command', word)


def read():
    """Returns {site: {value: events}} and {context: bursts}."""
    events = collections.defaultdict(dict)
    bursts = {}
    for line in guest.read_file('/proc/' + MODULE).splitlines():
        name, key, count = line.split()
        if name == 'bursts':
            bursts[key] = int(count)
        else:
            events[name][int(key)] = int(count)
    return dict(events), bursts


def thin_out(text, header_lines, start, keep):
    """Keeps the records that hold a text, and a few others at random.

    Parsing all would leave an emulated guest time for few reads.
    """
    *header, rest = text.split('\n', header_lines)
    check(text.endswith('\n'), 'no last newline', text[-200:])
    records = ('\n' + rest[:-1]).split('\n' + start)[1:] if rest else []
    share = 5 / (len(records) + 1)
    kept = [start + record for record in records
            if keep in record or random.random() < share]
    return '\n'.join(header + kept) + '\n'


def rows(module=MODULE, text=None):
    """Returns a module's spans by name."""
    text = thin_out(text or procfs.read('histograms'), 2, 'row ',
                    f' module={module} ')
    return {row.name: row for row in procfs.histograms(text)
            if row.module == module and row.kind == 'span'}


def check_tally(tally, values, quiet):
    """Checks that a row or part is made of whole events of these values."""
    if not tally.count:
        return
    value_in = {procfs.bucket_of(value): value for value in values}
    check(tally.buckets.keys() <= value_in.keys(), 'stray bucket', tally)
    check({tally.min_ns, tally.max_ns} <= values, 'stray min or max', tally)
    seen = {value_in[bucket]: n for bucket, n in tally.buckets.items()}
    check(all(tally.min_ns <= value <= tally.max_ns for value in seen),
          'a bucket outside min and max', tally)
    if 'worst_ns' in tally:
        check(tally.worst_ns in values and tally.worst_ns <= tally.max_ns and
              (tally.worst_pid == 0) == (tally.worst_comm == r'\000'),
              'torn worst event', tally)

    rest = tally.total_ns - sum(value * n for value, n in seen.items())
    check(rest >= tally.unbucketed * tally.min_ns,
          'an event is in the count but not in the total', tally)
    if quiet:
        check(rest <= tally.unbucketed * tally.max_ns,
              'an event is in the total but not in the count', tally)
        check(tally.unbucketed or
              (tally.min_ns, tally.max_ns) == (min(seen), max(seen)),
              'an event is in min or max but not in the count', tally)


def check_whole(row, events, quiet):
    if row.name != SPAN:
        for tally in row, *row.parts.values():
            check_tally(tally, events[row.name].keys(), quiet)


def check_growth(before, after):
    """Checks two reads of a row against each other."""
    check(after.gen >= before.gen, 'a generation came back', (before, after))
    if after.gen == before.gen:
        check(after.unbucketed >= before.unbucketed and
              after.total_ns >= before.total_ns and
              after.min_ns <= before.min_ns and
              after.max_ns >= before.max_ns and
              all(after.buckets.get(bucket, 0) >= count
                  for bucket, count in before.buckets.items()),
              'events vanished without a reset', (before, after))


def check_no_surplus(row, recorded):
    check(all(row.buckets.get(procfs.bucket_of(value), 0) <= count
              for value, count in recorded.items()) and
          row.count <= sum(recorded.values()),
          f'more events than the ledger has, {recorded}', row)


def check_exact(name, row, recorded):
    """With check_no_surplus(), what the buckets lack is unbucketed."""
    values = [value for value, count in recorded.items() if count]
    expected = values and [
        sum(recorded.values()),
        sum(value * count for value, count in recorded.items()),
        min(values), max(values)]
    got = [row.count, row.total_ns, row.min_ns, row.max_ns] if row else []
    check(got == expected,
          f'{name}: count, total, min and max are {got}, not {expected}', row)
