# SPDX-License-Identifier: GPL-2.0
"""Which user stacks are taken, and where a run was. The tool unwinds them."""
import os
import re
import subprocess
import time

import guest
import procfs
import programs
from guest import MS, eventually, in_child, matching, only
from procfs import control
from programs import app, user_stack

READ = 63 if os.uname().machine == 'aarch64' else 0
CAP_SYS_PTRACE = 19


def stack_of(number):
    return user_stack(f'id {number}')


class Case(guest.Case):
    def setUp(self):
        super().setUp()
        if not programs.has_user_stacks():
            self.skipTest('needs x86_64, and not UML')
        control('kind request on; user_stacks on; threshold 100ms')

    def request(self, scene, *arguments):
        app(scene, *arguments)
        return only(self.new_outliers(name=scene))

    def assertTaken(self, number, taken, step):
        self.assertTrue(number, 'there is no stack')
        self.assertFields(stack_of(number), taken=taken, steps=[step])


class Stacks(Case):
    def test_each_lock_has_its_own_holder(self):
        outlier = self.request('two_locks')
        self.assertTaken(outlier.user_stack, 'waited', 'second lock')
        second, first = outlier.account[:2]
        self.assertTaken(first.at_stack, 'let-go', 'first holder')
        self.assertTaken(second.at_stack, 'let-go', 'second holder')

    def test_all_in_a_queue_get_the_holders(self):
        app('convoy')
        outliers = self.new_outliers(name='convoy')
        self.assertEqual(len(outliers), 3)
        for outlier in outliers:
            self.assertTaken(outlier.user_stack, 'waited', 'queue')
            self.assertEqual(stack_of(outlier.user_stack).pid, outlier.pid)
            self.assertTaken(outlier.account[0].at_stack, 'let-go',
                             'second holder')

    def test_a_wait_outside_any_request_has_both(self):
        control('kind request off; kind isleep on')
        app('two_locks')
        first, second = self.new_outliers(kind='isleep', held='mutex')
        self.assertTaken(first.user_stack, 'waited', 'first lock')
        self.assertTaken(second.account[0].at_stack, 'let-go',
                         'second holder')

    def test_a_short_wait_does_not_stand_in_for_a_long_one(self):
        control('threshold 1s')
        stack = stack_of(self.request('early_wait').user_stack)
        self.assertIn((stack.taken, stack.steps),
                      [('end', []), ('waited', ['long nap'])])

    def test_the_build_is_known_after_the_process_has_gone(self):
        copy = guest.temporary('gone')
        guest.run('cp', programs.path('app'), copy)
        guest.run(copy, 'labelled', 'x')
        number = only(self.new_outliers(name='labelled')).user_stack
        os.unlink(copy)
        notes = guest.run('readelf', '-n', programs.path('app'))
        self.assertEqual(only(stack_of(number).maps, path=copy).build_id,
                         re.search(r'Build ID: (\w+)', notes)[1])

    def test_none_without_the_rule_and_off_erases_all(self):
        number = self.request('labelled', 'x').user_stack
        self.assertTaken(number, 'waited', 'nap')
        control('user_stacks off')
        self.assertIsNone(stack_of(number))
        self.assertIsNone(self.request('two_locks').user_stack)

    def test_a_flood_is_bounded_and_gives_way_to_a_longer_event(self):
        control('kind request threshold 500us')
        app('quick', '600')
        self.assertGreater(self.growth('lost_user_stacks'), 200)
        number = self.request('labelled', 'x').user_stack
        app('quick', '300')
        self.assertTaken(number, 'waited', 'nap')

    def test_any_task_can_be_asked_for(self):
        server = subprocess.Popen([programs.path('app'), 'serves', '0'],
                                  stdin=subprocess.PIPE)
        self.addCleanup(server.communicate)
        runner = subprocess.Popen([programs.path('app'), 'runs', 'user'])
        self.addCleanup(runner.wait)
        for pid, step in (runner.pid, 'run'), (server.pid, 'rest'):
            eventually(lambda: (user_stack(f'pid {pid}') or {}).get(
                'steps') == [step], f'a stack in "{step}"')
        self.assertIsNone(user_stack('pid 2'))
        with self.assertRaises(OSError):
            user_stack('everything')

    def test_reading_takes_the_right_to_trace(self):
        def without_that_right():
            guest.libc().prctl(24, CAP_SYS_PTRACE)  # PR_CAPBSET_DROP
            return [subprocess.call(['cat', procfs.path(name)],
                                    stdout=subprocess.DEVNULL,
                                    stderr=subprocess.DEVNULL)
                    for name in ('status', 'user_stacks')]
        self.assertEqual(in_child(without_that_right), '[0, 1]')


class Running(Case):
    def test_in_a_system_call(self):
        outlier = self.request('runs', 'kernel')
        ran = only(outlier.ran)
        self.assertEqual(ran.syscall, READ)
        self.assertGreater(ran.in_syscall, 0.6 * ran.samples)
        self.assertIn('vfs_read', ran.frames[1:])
        self.assertTaken(outlier.user_stack, 'ran', 'run')

    def test_in_the_program(self):
        ran = only(self.request('runs', 'user').ran)
        self.assertGreater(ran.in_user, 0.6 * ran.samples)
        self.assertTaken(ran.user_stack, 'ran', 'run')
        stack = stack_of(ran.places)
        code = only(stack.maps, path=programs.path('app'))
        inside = [int(code.start, 16) <= int(place, 16) < int(code.end, 16)
                  for place in stack.places.split(',')]
        self.assertGreater(sum(inside), 0.6 * len(inside))


class KernelSpans(guest.Case):
    modules = (guest.spans,)

    def test_a_span_says_where_it_ran_without_user_stacks(self):
        self.need('CODETAG_TIME_STATS_SCHED', without=['UML'])
        control('ledger on; name carried threshold 100ms')
        with open('/dev/zero', 'rb', buffering=0) as zeroes:
            room = bytearray(8 << 20)
            stamp = guest.spans.now()
            end = time.thread_time_ns() + 500 * MS
            while time.thread_time_ns() < end:
                zeroes.readinto(room)
            guest.spans.finish(stamp)
        ran = only(matching(self.new_outliers(name='carried'))[-1].ran)
        self.assertIn('vfs_read', ran.frames[1:])
