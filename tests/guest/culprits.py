# SPDX-License-Identifier: GPL-2.0
"""Reads the parts of rows that are split by blame."""
import collections
import os

import guest
import procfs
import programs

SCHED = 'CODETAG_TIME_STATS_SCHED'
STALLS = 'CODETAG_TIME_STATS_STALLS'
SHIPPED_RULES = os.path.join(os.path.dirname(__file__),
                             '../../packaging/service/rules')


def rows(**fields):
    return guest.matching(procfs.histograms(), **fields)


def total_ns(**fields):
    return sum(row.total_ns for row in rows(**fields))


def by_part(**fields):
    """Returns the time in each part of the matching rows."""
    times = collections.Counter()
    for row in rows(**fields):
        for key, part in row.parts.items():
            times[key] += part.total_ns
    return times


class Case(guest.Case):
    def setUp(self):
        self.need(SCHED)
        super().setUp()

    def use_shipped_rules(self):
        self.need(STALLS, 'CFS_BANDWIDTH')
        rules = guest.read_file(SHIPPED_RULES)
        # UML has no block layer.
        if 'CODETAG_TIME_STATS_IO' not in guest.config():
            rules = rules.replace('kind io on', '')
        if not programs.has_user_stacks():
            rules = rules.replace('user_stacks on', '')
        procfs.control(rules)

    def assertBlamed(self, culprit, share=0.9, **fields):
        times = by_part(**fields)
        self.assertGreater(times['blame:' + culprit],
                           share * sum(times.values()), times)
