# SPDX-License-Identifier: GPL-2.0
"""The tracepoints, through ftrace and the real tools."""
import os
import re
import subprocess
import time

import ftrace
import guest
import procfs
import waiters
from guest import MS, loadable, only, run, spans, temporary, waits
from procfs import control, histograms
from stops import noisy

FIELDS = ('id', 'task_pid', 'start_ns', 'duration_ns', 'kind', 'callsite',
          'blame', 'on', 'disk', 'cgroup')


class Tracepoints(waiters.Case):
    modules = (spans, waits)

    def setUp(self):
        self.need('EVENT_TRACING')
        super().setUp()
        self.addCleanup(loadable.unload)

    def assertEvent(self, text, row, duration_ns):
        self.assertEqual(ftrace.number(text, 'id'), row.id, text)
        self.assertEqual(ftrace.number(text, 'duration_ns'), duration_ns, text)
        self.assertRegex(text, rf'\b{row.kind}\b')
        self.assertIn(procfs.callsite(row), text)

    def test_fields(self):
        for event, expected in (('latency', FIELDS),
                                ('latency_outlier', FIELDS),
                                ('latency_wait', FIELDS[:6]),
                                ('latency_wait_on', FIELDS)):
            fields = re.findall(r'field:.* (\w+)(?:\[.*\])?;\toffset',
                                ftrace.read(f'events/codetag/{event}/format'))
            self.assertCountEqual([field for field in fields
                                   if not field.startswith('common_')],
                                  expected)

    def test_every_event_and_every_outlier(self):
        control('name value threshold 1us')
        for event in 'latency', 'latency_outlier':
            ftrace.enable(self, 'codetag/' + event, 'kind == "span"')
        spans.record(500)
        spans.record(5000)
        row = only(histograms(), name='value')
        short, long = ftrace.events('latency')
        outlier, = ftrace.events('latency_outlier')
        self.assertEvent(short, row, 500)
        self.assertEvent(long, row, 5000)
        self.assertEqual(outlier, long)
        self.assertEqual(ftrace.number(outlier, 'task_pid'), os.getpid())
        self.assertAlmostEqual(ftrace.number(outlier, 'start_ns'),
                               only(self.new_outliers()).start_ns, delta=MS)

    def test_no_event_from_a_site_that_is_off_or_filtered(self):
        ftrace.enable(self, 'codetag/latency', 'kind == "span"')
        for rule in 'off', 'filter pid 2':
            control(f'defaults; name value {rule}')
            spans.record(1)
        control('defaults')
        spans.record(2)
        self.assertEqual([ftrace.number(event, 'duration_ns')
                          for event in ftrace.events('latency')], [2])

    def test_sleep_names_the_woken_task_and_its_stack(self):
        self.need('CODETAG_TIME_STATS_SCHED')
        control('kind sleep on')
        pid = self.start('doze')
        ftrace.enable(self, 'codetag/latency', f'task_pid == {pid}')
        waits.poke(pid, 1)
        row = only(guest.calling(histograms(), 'doze[test_waits]'))
        event, = ftrace.events('latency')
        self.assertEvent(event, row, row.total_ns)

    @noisy(slack_ms=40)
    def test_each_wait_goes_to_one_of_the_tracepoints_of_waits(self):
        """A wait for a pipe has its object once it is long."""
        self.need('CODETAG_TIME_STATS_SCHED')
        control('kind *sleep on; kind wakeup on; ledger on')
        own = f'task_pid == {os.getpid()}'
        ftrace.enable(self, 'codetag/latency', own)
        ftrace.enable(self, 'codetag/latency_wait', own)
        ftrace.enable(self, 'codetag/latency_wait_on', own)
        ftrace.write('tracing_on', 0)
        ftrace.clear()
        ftrace.write('tracing_on', 1)
        spans.record(1)
        for _ in range(3):
            time.sleep(0.05)
        subprocess.check_output(['sleep', '0.5'])
        ftrace.write('tracing_on', 0)

        trace = ftrace.read('trace')
        every, plain, named = (ftrace.events(name, trace) for name in (
            'latency', 'latency_wait', 'latency_wait_on'))
        for kind in 'span', 'wakeup':
            self.assertIn(f' kind={kind} ', ''.join(every))
        self.assertCountEqual(plain + named, [
            event for event in every
            if not re.search(' kind=(span|wakeup) ', event)])
        self.assertEqual(sum('nanosleep' in event for event in plain), 3)
        self.assertRegex(''.join(named), r'kind=isleep callsite=\S*pipe_read')

    def test_a_row_has_the_same_text_in_each_event(self):
        """The first makes it, and the others find it kept."""
        ftrace.enable(self, 'codetag/latency', 'kind == "span"')
        for _ in range(2):
            spans.record(7, 2)
            ftrace.write('events/codetag/latency/enable', 0)
            ftrace.write('events/codetag/latency/enable', 1)
        row = only(histograms(), name='value')
        self.assertEqual([event.partition(' kind=')[2]
                          for event in ftrace.events('latency')],
                         [f'span callsite={procfs.callsite(row)}'] * 6)

    def test_text_outlives_its_module(self):
        ftrace.enable(self, 'codetag/latency', 'duration_ns == 7000')
        loadable.load()
        row = only(histograms(), name='init')
        loadable.unload()
        self.assertEvent(ftrace.events('latency')[0], row, 7000)

    def test_hist_trigger(self):
        self.need('HIST_TRIGGERS')
        ftrace.define(self, 'events/codetag/latency/trigger',
                      'hist:keys=callsite:vals=duration_ns if kind == "span"')
        spans.record(100, 6)
        row = only(histograms(), name='value')
        self.assertRegex(ftrace.read('events/codetag/latency/hist'),
                         re.escape(procfs.callsite(row)) +
                         r' *} hitcount: +7 +duration_ns: +700\n')

    def test_traceoff_freezes_the_buffer_at_an_outlier(self):
        control('name value threshold 1us')
        ftrace.enable(self, 'codetag/latency', 'kind == "span"')
        ftrace.define(self, 'events/codetag/latency_outlier/trigger',
                      'traceoff')
        spans.record(1)
        self.assertEqual(ftrace.read('tracing_on'), '1\n')
        spans.record(5000)
        time.sleep(0.01)
        spans.record(2)
        self.assertEqual(ftrace.read('tracing_on'), '0\n')
        self.assertEqual([ftrace.number(event, 'duration_ns')
                          for event in ftrace.events('latency')], [1, 5000])

    def record_with(self, record, report):
        """Has a tool trace the loading of a module, and read that back."""
        control('name init threshold 1us')
        run(*record, '-e', 'codetag:latency', '-e', 'codetag:latency_outlier',
            *loadable.insmod('init_ns=123456'))
        text = run(*report)
        row = only(histograms(), name='init')
        for name in 'latency', 'latency_outlier':
            event, = [event for event in ftrace.events(name, text)
                      if 'name:init' in event]
            self.assertEvent(event, row, 123456)

    def test_trace_cmd(self):
        self.need(programs=['trace-cmd'])
        data = temporary('trace.dat')
        self.addCleanup(ftrace.write, 'tracing_on', 1)
        self.addCleanup(ftrace.write, 'events/enable', 0)
        self.record_with(['trace-cmd', 'record', '-o', data],
                         ['trace-cmd', 'report', '-N', '-i', data])
        os.unlink(data)

    def test_perf(self):
        self.need('PERF_EVENTS', programs=['perf'])
        data = temporary('perf.data')
        self.record_with(['perf', 'record', '--no-buildid', '--no-bpf-event',
                          '--no-buildid-cache', '--synth=no', '-o', data],
                         ['perf', 'script', '-F', 'event,trace', '-i', data])
        os.unlink(data)


class Names(guest.Case):
    def test_no_symbol_is_looked_up_under_a_runqueues_lock(self):
        """That lock keeps interrupts off, and they are on in all our work."""
        self.need('FUNCTION_TRACER', 'CODETAG_TIME_STATS_SCHED')
        control('kind *sleep on; kind wakeup on; kind *sleep split blame; '
                'kind * func nothing threshold 1s')
        ftrace.enable(self, 'codetag/latency', 'duration_ns > 20000000')
        self.addCleanup(run, 'sh', '-c', f'echo >{ftrace.ROOT}'
                        'set_ftrace_filter')
        ftrace.write('set_ftrace_filter', 'kallsyms_lookup*')
        self.set_file(ftrace.ROOT + 'current_tracer', 'function')
        for _ in range(3):
            control('reset')
            run('sleep', '0.05')
        ftrace.write('tracing_on', 0)
        trace = ftrace.read('trace')

        # The first flag says that interrupts are off, the third who runs.
        contexts = set(re.findall(r'\] (.).(.)\S* .*: kallsyms_lookup', trace))
        self.assertIn(('d', 'h'), contexts)
        self.assertEqual({(off, place) for off, place in contexts
                          if off in 'dD' and place not in 'hH'}, set())
        self.assertEqual(sum('nanosleep' in event
                             for event in ftrace.events('latency', trace)), 3)
        self.assertEqual(sum(row.count for row in histograms()
                             if 'nanosleep' in str(row.site)), 1)
