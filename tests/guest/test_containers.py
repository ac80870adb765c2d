# SPDX-License-Identifier: GPL-2.0
"""Commands mean what they mean to their writer, and may last only as long."""
import os
import signal
import time

import guest
import procfs
from guest import in_child, only, spans
from procfs import control, rules, stats

CLONE_NEWCGROUP, CLONE_NEWPID = 0x02000000, 0x20000000


class Namespaces(guest.Case):
    modules = (spans,)

    def in_pid_namespace(self, function):
        """Runs a function as the pid 1 of a new namespace."""
        self.need('PID_NS')
        libc = guest.libc()
        return in_child(lambda: (libc.unshare(CLONE_NEWPID),
                                 in_child(function))[1])

    def test_pid_is_the_writers(self):
        def inside():
            control('name value filter pid 1')
            spans.record(10)
            return os.getpid()
        self.assertEqual(self.in_pid_namespace(inside), "'1'")
        spans.record(1)
        only(stats(), name='value', total_ns=10)
        self.assertNotEqual(rules()[0][0], 'name value filter pid 1')

    def test_pid_that_only_the_host_has_is_refused(self):
        self.assertIn('pid namespace', self.in_pid_namespace(
            lambda: control('filter pid 2')))
        self.assertEqual(rules(), [])

    def test_cgroup_is_the_writers(self):
        for path in '/box', '/box/app', '/app':
            self.make_cgroup(path)
        libc = guest.libc()

        def inside():
            guest.enter_cgroup('/box')
            self.assertEqual(libc.unshare(CLONE_NEWCGROUP), 0)
            control('name value filter cgroup /app')
        self.assertEqual(in_child(inside), 'None')
        for ns, path in (1, '/box'), (10, '/box/app'), (100, '/app'):
            guest.enter_cgroup(path)
            spans.record(ns)
        only(procfs.histograms(), name='value', total_ns=10,
             filter='cgroup:/box/app')


class Held(guest.Case):
    def hold(self):
        def holder():
            fd = os.open(procfs.path('control'), os.O_WRONLY)
            os.write(fd, b'name plain off; hold; name held off')
            os.write(fd, b'name later off')
            time.sleep(600)
        count = sum(rule == 'name later off' for rule, _ in rules())
        pid = self.fork(holder, comm=b'the holder')
        guest.eventually(lambda: sum(rule == 'name later off' for rule, _
                                     in rules()) > count, 'held rules')
        return pid

    def test_rules_go_with_their_holder_however_it_ends(self):
        first, second = self.hold(), self.hold()
        self.assertIn(f'name held off # 0 sites held_pid:{first} '
                      'held_comm:the\\040holder\n', procfs.read('control'))
        control('name held forget')
        for pid, left in (first, 3), (second, 1):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            guest.eventually(lambda: len(rules()) == left, 'rules to go')
        self.assertEqual(rules(), [('name plain off', 0)])

    def test_close_drops_them_at_once(self):
        control('hold; name held off')
        self.assertEqual(rules(), [])
