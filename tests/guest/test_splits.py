# SPDX-License-Identifier: GPL-2.0
"""Splits and filters. procfs.histograms() checks that the parts add up."""
import os

import guest
import procfs
from guest import (CGROUP_ROOT, MS, enter_cgroup, eventually, in_child,
                   in_thread, only, spans)
from procfs import control, histograms

PARTS = 1024


def parts(name='value'):
    return only(histograms(), name=name).parts


def totals(name='value'):
    return {key: part.total_ns for key, part in parts(name).items()
            if part.count}


class Case(guest.Case):
    modules = (spans,)

    def record_in_cgroups(self):
        """Each group records a digit of its own."""
        groups = '/', '/a', '/a/b', '/a/b/c', '/ab'
        for path in groups[1:]:
            if not os.path.isdir(CGROUP_ROOT + path):
                self.make_cgroup(path)
        for digit, path in enumerate(groups):
            enter_cgroup(path)
            spans.record(10**digit)


class Splits(Case):
    def test_by_cpu(self):
        control('name value split cpu')
        cpus = range(os.cpu_count())
        for cpu in cpus:
            in_thread(spans.record, 1000 << cpu, 2, cpu=cpu)
        self.assertEqual(totals(), {f'cpu:{cpu}': 3000 << cpu for cpu in cpus})

    def test_by_task_each_with_its_own_histogram(self):
        control('name value split task')
        pids = {ns: in_thread(spans.record, ns, 9, comm=b'worker')
                for ns in (1000, 50_000)}
        found = parts()
        for ns, pid in pids.items():
            self.assertFields(found[f'task:{pid}'], tgid=os.getpid(), count=10,
                              comm='worker', min_ns=ns, max_ns=ns, worst_ns=ns,
                              buckets={procfs.bucket_of(ns): 10})

    def test_by_name_adds_up_short_lived_tasks(self):
        control('name value split comm')
        for name in guest.HOSTILE_NAMES * 2:
            in_thread(spans.record, 5, comm=name)
        self.assertEqual(totals(), {'comm:' + procfs.escape(name): 10
                                    for name in guest.HOSTILE_NAMES})

    def test_kind_without_a_blame_has_only_other(self):
        control('name value split blame')
        spans.record(5)
        self.assertEqual(totals(), {'other': 5})

    def test_by_cgroup_at_each_depth(self):
        for depth, expected in {
                '': {'/': 1, '/a': 10, '/a/b': 100, '/a/b/c': 1000,
                     '/ab': 10000},
                '0': {'/': 11111},
                '1': {'/': 1, '/a': 1110, '/ab': 10000},
                '2': {'/': 1, '/a': 10, '/a/b': 1100, '/ab': 10000}}.items():
            control(f'name value split cgroup {depth}; name value reset')
            self.record_in_cgroups()
            self.assertEqual(totals(), {'cgroup:' + path: ns for path, ns
                                        in expected.items()}, depth)

    def test_hostile_cgroup_names(self):
        control('name value split cgroup')
        names = '/other', '/a b=\\"<c>\x1b'
        for name in names:
            self.make_cgroup(name)
            enter_cgroup(name)
            spans.record(5)
        self.assertEqual(totals(), {'cgroup:' + procfs.escape(name.encode()): 5
                                    for name in names})

    def test_earlier_events_are_other(self):
        spans.record(7)
        control('name value split task')
        spans.record(20)
        self.assertEqual(totals(), {'other': 7, f'task:{os.getpid()}': 20})

    def test_events_without_a_task_are_other(self):
        control('name in_timer split task')
        spans.finish_in_timer(MS, False)
        self.assertEqual(list(totals('in_timer')), ['other'])

    def test_changing_the_split_loses_no_event(self):
        self.pin(0)
        control('name value split task')
        spans.record(1)
        control('name value split cpu')
        spans.record(10)
        self.assertEqual(totals(), {'other': 1, 'cpu:0': 10})
        control('name value split off')
        spans.record(100)
        self.assertFields(only(histograms(), name='value'), total_ns=111,
                          parts={}, unbucketed=0)

    def test_reset_drops_the_parts(self):
        control('name value split task')
        in_thread(spans.record, 1)
        control('name value reset')
        spans.record(10)
        self.assertEqual(totals(), {f'task:{os.getpid()}': 10})

    def test_full_table_overflows_and_then_evicts_dead_tasks(self):
        control('name crowd split task')
        crowd = PARTS + 50
        self.assertEqual(spans.crowd(crowd, True), crowd)
        first = parts('crowd')
        self.assertLessEqual(len(first), PARTS + 1)
        self.assertGreaterEqual(self.growth('lost_parts'), 50)

        def newcomer_has_a_part():
            spans.crowd(20)
            return parts('crowd').keys() - first.keys()
        eventually(newcomer_has_a_part, 'a part for a new task')
        self.assertGreater(self.growth('parts_evicted'), 0)
        # Each task had one event. The dead may be on their way out now.
        eventually(lambda: parts('crowd')['other'].count ==
                   self.growth('lost_parts') + self.growth('parts_evicted'),
                   'the counters to explain the part "other"')

    def visit_new_cgroup(self, path):
        os.mkdir(CGROUP_ROOT + path)
        enter_cgroup(path)
        spans.record(1)
        enter_cgroup('/')
        guest.remove_cgroup(path)

    def test_removed_cgroup_keeps_its_part_while_there_is_room(self):
        self.need('CGROUPS')
        control('name value split cgroup')
        self.visit_new_cgroup('/gone')
        self.assertEqual(totals(), {'cgroup:/gone': 1})

    def test_churn_of_cgroups_keeps_the_detail(self):
        # So many cgroups take minutes under emulated KASAN.
        self.need('CGROUPS', without=['KASAN'])
        control('name value split cgroup')
        self.make_cgroup('/lasting')
        enter_cgroup('/lasting')
        spans.record(5000)
        for number in range(PARTS + 50):
            self.visit_new_cgroup(f'/churn{number}')
        self.make_cgroup('/newest')
        enter_cgroup('/newest')
        eventually(lambda: (spans.record(1), 'cgroup:/newest' in parts())[1],
                   'a part for a new cgroup')
        self.assertGreater(self.growth('parts_evicted'), 0)
        self.assertEqual(totals()['cgroup:/lasting'], 5000)


class Filters(Case):
    def assertCounted(self, total_ns, filtered, setting):
        self.assertFields(only(histograms(), name='value'), total_ns=total_ns,
                          filter=setting)
        self.assertEqual(self.growth('filtered'), filtered)

    def test_pid_takes_all_threads_of_a_process(self):
        control(f'name value filter pid {os.getpid()}')
        spans.record(1)
        in_thread(spans.record, 10)
        self.assertEqual(in_child(lambda: spans.record(100)), '0')
        self.assertCounted(11, 1, f'pid:{os.getpid()}')

    def test_cgroup_takes_descendants_and_no_namesakes(self):
        self.make_cgroup('/a')
        control('name value filter cgroup /a')
        self.record_in_cgroups()
        self.assertCounted(1110, 2, 'cgroup:/a')

    def test_root_cgroup_takes_every_task(self):
        self.need('CGROUPS')
        control('name value filter cgroup /')
        self.record_in_cgroups()
        self.assertCounted(11111, 0, 'cgroup:/')

    def test_cgroup_that_is_made_again(self):
        self.make_cgroup('/again')
        control('name value filter cgroup /again')
        guest.remove_cgroup('/again')
        spans.record(1)
        os.mkdir(CGROUP_ROOT + '/again')
        enter_cgroup('/again')
        spans.record(10)
        self.assertCounted(10, 1, 'cgroup:/again')

    def test_cpu(self):
        self.need(cpus=2)
        for cpus in '1', '0-1':
            control('name value filter cpu ' + cpus)
            in_thread(spans.record, 1, cpu=0)
            in_thread(spans.record, 10, cpu=1)
        self.assertCounted(21, 1, 'cpu:0-1')

    def test_filtered_event_is_no_outlier_and_no_part(self):
        control(f'name value filter pid {os.getpid()}; '
                'name value threshold 1ns; name value split task')
        in_child(lambda: spans.record(100))
        control('name value filter off')
        spans.record(10)
        self.assertCounted(10, 1, 'off')
        self.assertEqual(totals(), {f'task:{os.getpid()}': 10})
        self.assertEqual(only(self.new_outliers()).duration_ns, 10)

    def test_interrupt_does_not_pass_for_the_task_it_hit(self):
        self.pin(0)
        control(f'name shared filter pid {os.getpid()}')
        events = spans.interrupt_tally(5, False)
        only(histograms(), name='shared', count=events, max_ns=100)
        self.assertEqual(self.growth('filtered'), 5)
