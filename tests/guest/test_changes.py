# SPDX-License-Identifier: GPL-2.0
"""Whoever follows "changes" has the rows of "histograms", for less."""
import os
import threading

import guest
import procfs
from guest import eventually, loadable, only, spans
from procfs import control


def rows_and_gone(name, text):
    """Returns the lines of each row by its id, and the ids that are gone."""
    boot, *lines = procfs.body(name, text)
    procfs.check(boot.startswith('boot id='), 'no boot record', boot)
    rows, gone = {}, set()
    for line in lines:
        record, field = line.split()[:2]
        id_ = int(field.removeprefix('id='))
        procfs.check((id_ in rows) == (record in ('part', 'share')),
                     'stray line', line)
        if record == 'gone':
            gone.add(id_)
        else:
            rows.setdefault(id_, []).append(line)
    return rows, gone


def ours(rows):
    """Those that nothing but the test adds to."""
    return {id_: lines for id_, lines in rows.items()
            if ' kind=span ' in lines[0] and ' module=test_' in lines[0] or
            ';namesake[' in lines[0] or '=namesake[' in lines[0]}


class Follower:
    def __init__(self, case):
        self.case, self.rows = case, {}
        self.file = open(procfs.path('changes'), 'rb', buffering=0)
        case.addCleanup(self.file.close)

    def read(self):
        """Returns those of our rows that it was given."""
        self.file.seek(0)
        rows, gone = rows_and_gone('changes', self.file.readall().decode())
        for id_ in gone:
            del self.rows[id_]
        self.rows.update(rows)
        return [procfs.parse_record(lines[0]) for lines in ours(rows).values()]

    def whole(self):
        return ours(rows_and_gone('histograms', None)[0])

    def follow(self):
        """The same, once they are quiet. It must then have them all."""
        given = self.read()
        self.case.assertEqual(ours(self.rows), self.whole())
        return given

    def names(self):
        return [row.name for row in self.follow()]


class Changes(guest.Case):
    modules = (spans,)

    def test_gives_all_rows_and_then_those_that_changed(self):
        follower = Follower(self)
        spans.burst(100, 20)
        self.assertEqual(len(follower.follow()), 36)
        self.assertEqual(follower.names(), [])
        for _ in range(2):
            spans.record(100)
            self.assertEqual(follower.names(), ['value'])
            self.assertEqual(follower.names(), [])

    def test_event_that_leaves_the_total_alone(self):
        follower = Follower(self)
        for ns in 0, 0, *[2**63 - 1] * 4, 0:
            spans.record(ns)
            self.assertEqual(follower.names(), ['value'])
        only(procfs.histograms(), name='value', count=7, saturated=1)

    def test_hot_row_on_each_cpu(self):
        follower = Follower(self)
        before = procfs.bytes_in_rows()
        spans.record(100)
        cold = procfs.bytes_in_rows()
        self.assertGreater(cold, before)
        eventually(lambda: (spans.record(100, 5000),
                            procfs.bytes_in_rows() > cold)[1], 'shards')
        follower.follow()
        for cpu in range(os.cpu_count()):
            guest.in_thread(spans.record, 100, cpu=cpu)
            self.assertEqual(follower.names(), ['value'])

    def test_each_reader_has_its_own_past(self):
        often, seldom = Follower(self), Follower(self)
        spans.record_unnamed(1)
        seldom.follow()
        spans.record(1)
        self.assertCountEqual(often.names(), [None, 'value'])
        spans.first_copy(1)
        self.assertEqual(often.names(), ['inline'])
        self.assertCountEqual(seldom.names(), ['value', 'inline'])

    def test_copies_of_a_callsite_are_one_row(self):
        follower = Follower(self)
        for count, copy in enumerate(
                2 * [spans.first_copy, spans.second_copy], 1):
            copy(100)
            only(follower.follow(), name='inline', count=count)

    def test_stacks_that_read_the_same_are_one_row(self):
        self.need('CODETAG_TIME_STATS_SCHED')
        control('kind sleep on')
        follower = Follower(self)
        for count, which in enumerate((0, 1, 0, 1), 1):
            spans.sleep_in_namesake(which)
            only(follower.follow(), kind='sleep', count=count)
        control('kind sleep reset')
        self.assertEqual(follower.follow(), [])

    def test_reset(self):
        follower = Follower(self)
        spans.record(100)
        spans.first_copy(100)
        first = only(follower.follow(), name='value')
        control('name value reset')
        spans.record(100)
        second = only(follower.follow(), name='value')
        self.assertGreater(second.gen, first.gen)
        control('name value reset')
        follower.follow()
        self.assertNotIn(first.id, follower.rows)

    def test_module_leaves_and_comes_again(self):
        self.addCleanup(loadable.unload)
        follower = Follower(self)
        spans.record(1)
        loadable.load('init_ns=1111')
        first = only(follower.follow(), name='init')
        loadable.unload()
        loadable.load('init_ns=1111')
        second = only(follower.follow(), name='init')
        loadable.unload()
        follower.follow()
        self.assertFalse({first.id, second.id} & follower.rows.keys())

    def test_rules_show_without_an_event(self):
        follower = Follower(self)
        spans.record(1)
        follower.follow()
        for rule, fields in (('threshold 1s', {'threshold_ns': 10**9}),
                             ('threshold 2s', {'threshold_ns': 2 * 10**9}),
                             ('split cpu', {'split': 'cpu'}),
                             ('filter pid 1', {'filter': 'pid:1'})):
            control('name value ' + rule)
            only(follower.follow(), name='value', **fields)

    def test_parts_grow_and_are_evicted(self):
        control('name crowd split task; name value split task')
        follower = Follower(self)
        for _ in range(2):
            spans.record(100)
            self.assertEqual(follower.names(), ['value'])
        spans.crowd(30, True)
        crowd = only(follower.follow(), name='crowd').id
        self.assertEqual(len(follower.rows[crowd]), 31)
        # No event of its own tells the row that memory has run short.
        control(f'limit memory {procfs.bytes_in_rows()}')
        guest.in_thread(spans.record, 100)
        eventually(lambda: self.growth('parts_evicted') >= 30, 'eviction')
        eventually(lambda: (follower.read(), ours(follower.rows))[1] ==
                   follower.whole(), 'the dead to go')
        self.assertIn(' key=other ', follower.rows[crowd][1])
        self.assertEqual(len(follower.rows[crowd]), 2)

    def test_watcher_follows_its_own_events(self):
        def hold(rules):
            holder = os.open(procfs.path('control'), os.O_WRONLY)
            os.write(holder, f'hold; {rules}'.encode())
            return holder

        self.addCleanup(os.close, hold('name value split comm'))
        follower = Follower(self)
        spans.record(100, 4)
        only(follower.follow(), name='value', split='comm', count=5)
        with open(hold('name value split cpu')):
            self.assertEqual(follower.follow(), [])
            for count in 1, 2:
                spans.record(100)
                only(follower.follow(), name='value', split='cpu', count=count)
        eventually(lambda: len(procfs.rules()) == 1, 'its rule to go')
        only(follower.follow(), name='value', split='comm', count=7)

    def test_last_event_of_a_race_is_not_missed(self):
        def record():
            while not done.is_set():
                spans.record(100, 200)

        control('name value split cpu')
        follower = Follower(self)
        for _ in range(10):
            done = threading.Event()
            writer = guest.Thread(record)
            try:
                eventually(follower.read, 'an event')
                follower.read()
            finally:
                done.set()
                writer.result()
            follower.follow()
