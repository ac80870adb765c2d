# SPDX-License-Identifier: GPL-2.0
"""Tests that leave a mark on the guest, in the order that they must run."""
import os
import time

import guest
import waiters
from guest import matching, only, waits
from procfs import control, stats
from test_access import all_files, rights

TAINT_PROPRIETARY, TAINT_WARN = 1 << 0, 1 << 9
SECURITYFS = '/sys/kernel/security'
KMEMLEAK = '/sys/kernel/debug/kmemleak'


def mounted(filesystem, path):
    if not os.listdir(path):
        guest.run('mount', '-t', filesystem, filesystem, path)


class FullTable(waiters.Case):
    def test_stacks_past_the_table_are_summed_in_other(self):
        self.need('CODETAG_TIME_STATS_SCHED')
        pid = self.start_realtime('many_stacks')
        # The module's waits take rows from the same reserve, and can lose too.
        control(f'off; kind sleep on; kind sleep filter pid {pid}')
        waits.poke(pid, 1)  # That sleep began while the kind was off.
        sleeps = 0
        while not self.growth('lost_rows'):
            self.assertLess(sleeps, 100_000, 'the table has no bound')
            waits.poke(pid, 100)
            sleeps += 100
        rows = matching(stats(), kind='sleep')
        self.assertEqual(sum(row.count for row in rows), sleeps)
        self.assertEqual(only(rows, site='other').count,
                         self.growth('lost_rows'))

        control('reset')
        waits.poke(pid, 2)
        self.assertNotEqual(matching(stats(), kind='sleep')[0].site, 'other')


class Marks(guest.Case):
    def test_module_without_a_gpl_licence_waits(self):
        self.need(build='builtin')
        foreign = guest.Module('test_foreign')
        self.addCleanup(foreign.unload)
        foreign.load()
        self.assertEqual(
            [(row.line, row.count)
             for row in matching(stats(), module='test_foreign')],
            [(guest.line_of('test_foreign.c', f'\t{call}('), 1) for call in (
                'wait_event_timeout', 'swait_event_timeout_exclusive',
                'wait_var_event_timeout', 'wait_for_completion_timeout',
                'wait_woken', 'prepare_to_wait')])
        taint = int(guest.read_file('/proc/sys/kernel/tainted'))
        self.assertEqual(taint & (TAINT_PROPRIETARY | TAINT_WARN),
                         TAINT_PROPRIETARY)

    def test_kmemleak_finds_nothing(self):
        self.need('DEBUG_KMEMLEAK')
        mounted('debugfs', os.path.dirname(KMEMLEAK))
        for module in guest.spans, waits, guest.delays:
            module.unload()
        # It reports an object that is 5 s old and that two scans have missed.
        guest.write_file(KMEMLEAK, 'scan')
        time.sleep(5)
        guest.write_file(KMEMLEAK, 'scan')
        self.assertEqual(guest.read_file(KMEMLEAK), '')


class Lockdown(guest.Case):
    def setUp(self):
        """Sets nothing up, since nothing could be put back."""
        self.need('SECURITY_LOCKDOWN_LSM')
        self.addCleanup(self.check_log)

    def test_confidentiality_lockdown_refuses_opens(self):
        mounted('securityfs', SECURITYFS)
        guest.write_file(SECURITYFS + '/lockdown', 'integrity')
        self.assertEqual(rights(), (all_files(), True))
        guest.write_file(SECURITYFS + '/lockdown', 'confidentiality')
        self.assertEqual(rights(), ([], False))
