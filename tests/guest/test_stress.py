# SPDX-License-Identifier: GPL-2.0
"""Real load with every kind on. The kernel must not warn."""
import os

import guest
import procfs
from procfs import control

NEED_A_CAUSE = {'request', 'throttled', 'lock', 'reclaim', 'io'}


class Stress(guest.Case):
    def under_load(self, *command):
        """Reads every file while a command runs. Returns what it printed."""
        kinds = procfs.available_kinds()
        control(''.join(f'kind {kind} on; ' for kind in kinds) +
                'threshold 20ms; kind wait split cgroup; kind iwait split cpu;'
                'kind wakeup split task; kind *sleep split blame;'
                'kind preempted split blame cgroup; kind lock split comm')
        if 'call' in kinds:
            control('probe vfs_read; probe schedule_timeout')
        load = guest.Thread(guest.run, *command)
        while load.is_alive():
            procfs.read_everything()
            load.join(3)
        output = load.result()
        control('disable')
        self.assertLessEqual({'wait', 'iwait', *kinds} - NEED_A_CAUSE,
                             {row.kind for row in procfs.histograms()})
        return output

    def test_stress_ng(self):
        self.need(programs=['stress-ng'])
        self.under_load(*'stress-ng --timeout 3 --switch 1 --pipe 1 --fork 1 '
                        '--futex 1 --timer 1 --timer-freq 200'.split())

    def test_fio(self):
        self.need(programs=['fio'])
        disks = [disk for disk in ('/dev/ram0', '/dev/nullb0')
                 if os.path.exists(disk)]
        if not disks:
            self.skipTest('needs a RAM disk or null_blk')
        # A direct write under another job's dirty page makes fsync() fail.
        jobs = [word for disk in disks for direct in (0, 1) for word in
                ('--name=job', f'--filename={disk}', f'--direct={direct}',
                 f'--offset={8 * direct}m')]
        output = self.under_load(
            *'fio --thread --rw=randrw --size=1m --fsync=8 --runtime=2 '
            '--time_based --group_reporting'.split(), *jobs)
        self.assertRegex(output, r'err= 0')
        if 'io' in procfs.available_kinds():
            self.assertTrue(guest.matching(procfs.histograms(), kind='io'))

    def test_lockdep_was_on_all_along(self):
        self.need('PROVE_LOCKING')
        self.assertRegex(guest.read_file('/proc/lockdep_stats'),
                         r'debug_locks: +1\n')
