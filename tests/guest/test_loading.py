# SPDX-License-Identifier: GPL-2.0
"""Modules that come, go, and fail to come."""
import subprocess

import guest
import procfs
from guest import eventually, line_of, loadable, matching, only
from procfs import bytes_in_rows, control, histograms, stats, status


class Loading(guest.Case):
    def setUp(self):
        super().setUp()
        self.addCleanup(loadable.unload)

    def assertGone(self):
        for name in 'stats', 'histograms', 'sites', 'pending':
            self.assertNotIn('test_load', procfs.read(name), name)
        self.assertFields(status(), sites=self.before.sites,
                          memory_static_bytes=self.before.memory_static_bytes)

    def test_init_code_outlives_its_text(self):
        loadable.load()
        rows = matching(stats(), module='test_load', func='load_init')
        self.assertFields(only(rows, kind='span'), name='init', count=1,
                          total_ns=7000, line=line_of('test_load.c', '"init"'))
        self.assertFields(only(rows, kind='wait'), count=1,
                          **guest.wait_at('test_load.c', 'wait_event_timeout'))

    def test_event_in_a_parameter_setter_counts(self):
        loadable.load('early_ns=300', 'early_ns=500')
        self.assertFields(only(histograms(), name='setter'), count=2,
                          total_ns=800, min_ns=300, module='test_load')

    def test_rows_leave_with_their_module(self):
        loadable.load()
        self.assertGreater(self.growth('sites'), 0)
        loadable.unload()
        self.assertGone()

    def test_reload_starts_a_new_generation(self):
        generations = set()
        for _ in range(3):
            loadable.load()
            generations.add(only(histograms(), name='init', count=1).gen)
            loadable.unload()
        self.assertEqual(len(generations), 3)

    def test_outliers_stay_as_text(self):
        control('module test_load kind span threshold 1us')
        loadable.load()
        loadable.unload()
        control('reset')
        for name, func in ('init', 'load_init'), ('exit', 'load_exit'):
            outlier = only(self.new_outliers(), name=name)
            self.assertFields(outlier, module='test_load', func=func,
                              line=line_of('test_load.c', f'"{name}"'))
            self.assertTrue(outlier.file.endswith('test_load.c'), outlier)

    def leaves_nothing(self, action):
        control('off; module test_load file * on; '
                'module test_load split task; reset')
        empty = bytes_in_rows()
        action()
        self.assertGone()
        eventually(lambda: bytes_in_rows() <= empty, 'storage to be freed')
        if not procfs.is_module():  # There, a task's state may have gone too.
            self.assertEqual(bytes_in_rows(), empty)
        loadable.load()
        self.assertEqual(matching(stats(), name='setter'), [])
        only(stats(), name='init', count=1)

    def fail_to_load(self, *parameters):
        self.assertNotEqual(subprocess.call(loadable.insmod(*parameters),
                                            stderr=subprocess.DEVNULL), 0)

    def test_unload_leaves_nothing(self):
        self.leaves_nothing(lambda: (loadable.load('early_ns=300'),
                                     loadable.unload()))

    def test_failure_in_init_leaves_nothing(self):
        self.leaves_nothing(
            lambda: self.fail_to_load('early_ns=300', 'fail=1'))

    def test_failure_after_a_setter_recorded_leaves_nothing(self):
        self.leaves_nothing(
            lambda: self.fail_to_load('early_ns=300', 'early_ns=junk'))
