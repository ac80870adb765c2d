# SPDX-License-Identifier: GPL-2.0
"""probe FUNC times any function."""
import collections
import errno
import os

import guest
import procfs
from guest import MS, US, loadable, matching, only, stalls
from procfs import control, histograms, rules, stats, status

RECURSION = 'test_stalls:probed_recursion'


def kernel_functions():
    with open('/proc/kallsyms') as file:
        return [words[2] for words in map(str.split, file)
                if len(words) == 3 and words[1] in 'tT']


class Calls(guest.Case):
    modules = (stalls,)

    def setUp(self):
        self.need('CODETAG_TIME_STATS_CALLS')
        super().setUp()

    def refuse(self, command):
        with self.assertRaises(OSError, msg=command) as caught:
            procfs.write(command)
        self.assertEqual(caught.exception.errno, errno.EINVAL)
        return status().last_error

    def test_recursion_gives_each_level_its_length(self):
        control(f'probe {RECURSION}; kind call threshold 1ns')
        outer = guest.timed(stalls.recurse, 50, 200 * US)
        lengths = [outlier.duration_ns for outlier in self.new_outliers()]
        self.assertEqual(len(lengths), 50)
        for inner, length in zip([0] + lengths, lengths):
            self.assertBetween(length - inner, 200 * US, outer)
        only(stats(), kind='call', site='probed_recursion',
             module='test_stalls', count=50, total_ns=sum(lengths))

    def test_probes_read_back_and_end(self):
        control('probe test-stalls:probed_recursion; probe ksys_sync')
        self.assertEqual([rule for rule, _ in rules()],
                         ['probe ' + RECURSION, 'probe ksys_sync'])
        control(procfs.read('control'))
        self.assertEqual(status().probes, 2)
        stalls.recurse(1, 0)
        control('unprobe ' + RECURSION)
        stalls.recurse(1, 0)
        only(stats(), site='probed_recursion', count=1)
        control('defaults')
        os.sync()
        self.assertEqual(matching(stats(), site='ksys_sync'), [])

    def test_splits_filters_and_selectors(self):
        control(f'probe {RECURSION}; probe ksys_sync; '
                'kind call func probed_* split comm; '
                f'kind call module test_stalls filter pid {os.getpid()}')
        guest.in_thread(stalls.recurse, 3, 0, comm=b'caller')
        guest.in_child(lambda: (stalls.recurse(5, 0), os.sync()))
        row = only(histograms(), site='probed_recursion', count=3)
        self.assertEqual(list(row.parts), ['comm:caller'])
        only(histograms(), site='ksys_sync', count=1, split='off')

    def test_crowd_inside_is_timed_or_counted(self):
        # Emulated KASAN takes minutes to start 5,000 threads.
        tasks = 200 if 'KASAN' in guest.config() else 5000
        self.set_file('/proc/sys/kernel/threads-max', 30_000)
        control('probe test_stalls:probed_sleep; kind sleep on')
        self.addCleanup(stalls.disperse)
        self.assertEqual(stalls.gather(tasks), tasks)
        stalls.disperse()
        row = only(stats(), kind='call')
        self.assertEqual(row.count + self.growth('lost_calls'), tasks)
        self.assertGreaterEqual(row.count, min(tasks, 2048))
        # The probe's trampoline hides no frame of the sleepers.
        row = only(guest.calling(stats(), 'probed_sleep[test_stalls]'))
        self.assertEqual(row.frames[1:3], ['join_crowd[test_stalls]',
                                           'kthread'])

    def test_module_that_leaves_and_comes_again(self):
        self.addCleanup(loadable.unload)
        loadable.load()
        control('probe test_load:time_out')
        for _ in range(2):
            loadable.time_out(MS)
            only(stats(), kind='call', module='test_load', count=1)
            loadable.unload()
            self.assertEqual(matching(stats(), kind='call'), [])

    def test_bad_names_are_refused_with_the_reason(self):
        names = collections.Counter(kernel_functions())
        twice = next(name for name, count in names.items()
                     if count > 1 and name.endswith('_show'))
        entry, = names.keys() & {'exc_int3', 'el1h_64_sync_handler'}
        for name, reason in {'no_such_function': 'unknown',
                             'test_stalls:nothing': 'unknown',
                             'nowhere:vfs_read': 'unknown',
                             twice: 'ambiguous',
                             entry: 'cannot be probed'}.items():
            error = self.refuse(f'probe vfs_read; probe {name}')
            self.assertIn(name, error)
            self.assertIn(reason, error)
        self.assertEqual(rules(), [])
        self.assertEqual(matching(stats(), kind='call'), [])

    def test_limit(self):
        limit = self.before.probes_limit
        error = self.refuse(';'.join(f'probe f{i}' for i in range(limit + 1)))
        self.assertIn(f'limit of {limit}', error)

    def test_functions_of_our_own_record_path(self):
        control('kind *sleep func * on; kind call func * threshold 1ns; '
                'probe glob_match; probe sprintf; probe find_pid_ns; '
                'probe irq_work_queue')
        guest.run('sh', '-c', 'ls /usr | wc')
        control('disable')
        self.assertGreater(only(stats(), site='glob_match').count, 0)
        procfs.read_everything()
