# SPDX-License-Identifier: GPL-2.0
"""A holder of rules never changes what another one gets."""
import os
import socket
import time

import guest
import procfs
from guest import MS, matching, only, spans
from procfs import control


class Watcher:
    """A process in a session of its own, which holds rules and reads."""

    def __init__(self, case, rules=''):
        self.socket, theirs = socket.socketpair()
        case.addCleanup(self.socket.close)
        self.pid = case.fork(lambda: self.serve(theirs, rules))
        theirs.close()
        self.socket.recv(1)

    @staticmethod
    def serve(client, rules):
        os.setsid()
        if rules:
            os.write(os.open(procfs.path('control'), os.O_WRONLY),
                     f'hold; {rules}'.encode())
        client.send(b'x')
        while client.recv(1):
            client.sendall(procfs.read('histograms').encode() + b'\0')

    def rows(self, **fields):
        self.socket.send(b'x')
        text = b''
        while not text.endswith(b'\0'):
            text += self.socket.recv(1 << 16)
        return matching(procfs.histograms(text[:-1].decode()), **fields)

    def parts(self):
        return {key: part.count for row in self.rows(name='value')
                for key, part in row.parts.items()}

    def count(self):
        return sum(row.count for row in self.rows(name='value'))

    def leave(self):
        guest.reap(self.pid)
        guest.eventually(lambda: f'held_pid:{self.pid} ' not in
                         procfs.read('control'), 'its rules to go')


def record_as(name, count):
    return guest.in_thread(spans.record, 100, count - 1, comm=name)


class Watchers(guest.Case):
    modules = (spans,)

    def test_each_has_its_own_split(self):
        service = Watcher(self, 'name value split comm')
        record_as(b'db', 2)
        generation = only(service.rows(name='value')).parts['comm:db'].gen
        visitor = Watcher(self, 'name value split task')
        pid = record_as(b'db', 3)
        self.assertEqual(visitor.parts(), {f'task:{pid}': 3})
        self.assertEqual(service.parts(), {'comm:db': 5})
        self.assertEqual(Watcher(self).parts(), {'comm:db': 5})
        visitor.leave()
        record_as(b'db', 4)
        self.assertFields(only(service.rows(name='value')).parts['comm:db'],
                          gen=generation, count=9)

    def test_filter_and_off_take_nothing_from_others(self):
        service = Watcher(self, 'kind span on')
        filtered = Watcher(self, f'filter pid {os.getpid()}')
        deaf = Watcher(self, 'kind span off')
        record_as(b'db', 2)
        os.waitpid(self.fork(lambda: record_as(b'db', 5)), 0)
        self.assertEqual([each.count() for each in (service, filtered, deaf)],
                         [7, 2, 0])

    def test_later_one_gets_what_the_first_filters_out(self):
        self.need('CODETAG_TIME_STATS_SCHED')
        first = Watcher(self, 'kind isleep on; kind * filter pid 1')
        service = Watcher(self, 'name value split comm')
        record_as(b'db', 3)
        guest.in_thread(time.sleep, 0.01)
        self.assertEqual((first.count(), service.count()), (0, 3))
        self.assertTrue([row for row in service.rows(kind='isleep')
                         if 'nanosleep' in row.site])

        generation = only(service.rows(name='value')).gen
        first.leave()
        record_as(b'db', 4)
        self.assertEqual(service.parts(), {'comm:db': 7})
        self.assertEqual(only(service.rows(name='value')).gen, generation)
        self.assertEqual(Watcher(self).parts(), {'comm:db': 4})

    def test_each_threshold_is_met(self):
        Watcher(self, 'name value threshold 10ms')
        for threshold, kept in ('1s', [20]), ('1ms', [5, 20]):
            visitor = Watcher(self, f'name value threshold {threshold}')
            self.before = procfs.status()
            spans.record(5 * MS)
            spans.record(20 * MS)
            self.assertEqual([outlier.duration_ns // MS for outlier
                              in self.new_outliers(name='value')], kept)
            visitor.leave()

    def test_reset_and_leaving_free_it_all(self):
        control('kind *wait off; reset')
        empty = procfs.bytes_in_rows()
        service = Watcher(self, 'name value split cpu')
        visitor = Watcher(self, 'name value split comm')
        record_as(b'db', 3)
        control('reset')
        record_as(b'db', 1)
        self.assertEqual((service.count(), visitor.parts()),
                         (1, {'comm:db': 1}))
        visitor.leave()
        service.leave()
        control('reset')
        guest.eventually(lambda: procfs.bytes_in_rows() <= empty,
                         'storage to be freed')
