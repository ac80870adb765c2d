# SPDX-License-Identifier: GPL-2.0
"""latency_stats.ko itself comes and goes."""
import errno
import os
import subprocess
import time

import guest
import procfs
from guest import MS, eventually, matching, only, spans, stalls, waits
from procfs import bytes_in_rows, control, pending, stats

framework = guest.Module('latency_stats')
EVERYTHING = ('kind * on; kind * threshold 1ms; kind * split blame; '
              'probe vfs_read')


def our_slabs():
    return [name for name in os.listdir('/sys/kernel/slab')
            if name.startswith('latency_')]


class BuiltIn(guest.Case):
    def test_load_is_refused_with_the_reason(self):
        self.need(build='builtin')
        list(guest.unread_log())
        self.assertNotEqual(subprocess.call(framework.insmod(),
                                            stderr=subprocess.DEVNULL), 0)
        self.assertRegex(list(guest.unread_log())[-1],
                         '^latency_stats: not loaded: .*built in')
        self.assertFalse(framework.loaded)


class Module(guest.Case):
    def setUp(self):
        self.need(build='module')
        super().setUp()
        self.addCleanup(framework.load)
        for user in spans, guest.loadable:
            user.unload()

    def refused(self, *parameters):
        """Returns our one line in the kernel's log."""
        list(guest.unread_log())
        self.assertNotEqual(subprocess.call(framework.insmod(*parameters),
                                            stderr=subprocess.DEVNULL), 0)
        self.assertFalse(os.path.exists('/proc/latency'))
        self.assertEqual(our_slabs(), [])
        line, = guest.unread_log()
        return line

    def test_unload_is_refused_while_a_driver_uses_it(self):
        spans.load()
        self.assertNotEqual(subprocess.call(['rmmod', 'latency_stats'],
                                            stderr=subprocess.DEVNULL), 0)
        spans.record(1)
        only(stats(), name='value', count=1)

    def test_an_inlined_quota_function_costs_only_its_kind(self):
        framework.unload()
        self.addCleanup(framework.unload)
        framework.load('hide=throttle_cfs_rq')
        kinds = procfs.kinds()
        self.assertEqual(kinds['throttled'].available, 0)
        self.assertIn('throttle_cfs_rq()', kinds['throttled'].reason)
        self.assertTrue(kinds['preempted'].available)

        rules = os.path.dirname(__file__) + '/../../packaging/service/rules'
        said = guest.run('sh', '-c', f'codetag hold {rules} -- sh -c '
                         '"sleep 0.2 | cat; cat /proc/latency/ledger" 2>&1')
        self.assertRegex(said, r'is left out: .*throttle_cfs_rq')
        self.assertRegex(said, r'\nheld .* what=wakeup blame=(task|idle)')

    def test_unload_is_refused_while_it_is_traced(self):
        self.need('EVENT_TRACING')
        for event in ('latency', 'latency_outlier', 'latency_wait',
                      'latency_wait_on'):
            for file, on, off in (('enable', '1', '0'),
                                  ('trigger', 'stacktrace', '!stacktrace')):
                path = f'/sys/kernel/tracing/events/codetag/{event}/{file}'
                guest.run('sh', '-c', f'echo {on} >>{path}')
                self.assertNotEqual(subprocess.call(
                    ['rmmod', 'latency_stats'], stderr=subprocess.DEVNULL), 0)
                guest.run('sh', '-c', f'echo {off} >>{path}')
        framework.unload()

    def test_freeing_task_state_is_no_wait(self):
        def grace_periods():
            return sum(row.count for row in stats() if 'rcu' in str(row.func)
                       and row.kind == 'wait')
        before = grace_periods()
        for _ in range(10):
            guest.run('true')
            time.sleep(0.2)
        self.assertLess(grace_periods() - before, 3)

    def test_unload_under_load_with_waiters_and_open_files(self):
        self.addCleanup(waits.stop_all)
        self.fork(lambda: [guest.run('true') for _ in iter(int, 1)])
        control(EVERYTHING)
        pid = waits.start(0, 0, 0, 0, text='plain_wait')
        files = [os.open(procfs.path(name), os.O_RDONLY)
                 for name in procfs.FILES]
        holder = os.open(procfs.path('control'), os.O_WRONLY)
        os.write(holder, b'hold; name held off')
        for fd in *files, holder:
            self.addCleanup(os.close, fd)
        for fd in files:
            os.read(fd, 10)

        framework.unload()
        self.assertFalse(os.path.exists('/proc/latency_stats'))
        self.assertEqual(our_slabs(), [])
        with self.assertRaises(OSError) as caught:
            os.read(files[0], 10)
        self.assertEqual(caught.exception.errno, errno.EIO)
        framework.load()
        self.assertEqual(procfs.rules(), [])
        waits.release(pid)
        waits.join(pid)

    def test_hang_that_began_before_the_load(self):
        self.addCleanup(waits.stop_all)
        framework.unload()
        _, stuck, waiting = (
            waits.start(0, 0, 0, 0, text=scene)
            for scene in ('hold_locks', 'take_mutex', 'plain_wait'))
        time.sleep(0.3)
        framework.load()
        lock = 'rtmutex' if 'PREEMPT_RT' in guest.config() else 'mutex'
        self.assertFields(only(pending(), pid=stuck), approx=1, lock=lock,
                          owner=None)
        wait = only(pending(), pid=waiting, approx=1)
        self.assertIn('plain_wait[test_waits]', wait.frames)
        self.assertGreater(wait.age_ns, 290 * MS)

    def test_bad_rules(self):
        framework.unload()
        self.assertRegex(self.refused('rules="kind sleep on; enabel"'),
                         "^latency_stats: not loaded: at 'enabel'")

    def test_a_hook_that_cannot_be_attached(self):
        framework.unload()
        try:
            self.set_file('/proc/sys/kernel/ftrace_enabled', 0)
        except OSError as error:
            if error.errno != errno.EOPNOTSUPP:
                raise
            self.skipTest("this kernel's ftrace cannot be turned off")
        self.assertRegex(self.refused(),
                         '^latency_stats: not loaded: .*ftrace')

    def test_20000_threads_and_their_end_leak_nothing(self):
        tasks = 500 if 'KASAN' in guest.config() else 20_000
        self.set_file('/proc/sys/kernel/threads-max', 40_000)
        # On a busy host, the first sleep for minutes while the rest gather.
        if 'DETECT_HUNG_TASK' in guest.config():
            self.set_file('/proc/sys/kernel/hung_task_timeout_secs', 0)
        stalls.connect()
        empty = bytes_in_rows()
        self.addCleanup(stalls.disperse)
        self.assertEqual(stalls.gather(tasks), tasks)
        self.assertGreater(bytes_in_rows(), empty + 100 * tasks)
        stalls.disperse()
        row = only(stats(), func='probed_sleep')
        # The last may not have got to sleep.
        self.assertGreaterEqual(row.count + self.growth('lost_tasks'),
                                tasks - 20)
        control('off; reset')
        eventually(lambda: bytes_in_rows() <= empty + 20_000, 'state to go')

    def test_fork_storm_at_the_cap_is_counted(self):
        stalls.connect()
        control('limit memory 64K')
        self.addCleanup(stalls.disperse)
        self.assertEqual(stalls.gather(300), 300)
        stalls.disperse()
        self.assertGreater(self.growth('lost_tasks'), 0)
        self.assertLess(sum(row.count for row in matching(
            stats(), func='probed_sleep')), 300)
