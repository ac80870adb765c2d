# SPDX-License-Identifier: GPL-2.0
"""Sleeps, wake-ups and timers, each against a truth from elsewhere."""
import os
import re
import select
import struct
import subprocess
import time

import ftrace
import guest
import procfs
import waiters
from guest import MS, calling, delays, eventually, matching, only, timed, waits
from procfs import control, histograms, stats
from stops import noisy

SCHED = 'CODETAG_TIME_STATS_SCHED'
TIMERS = 'CODETAG_TIME_STATS_TIMERS'


def part_of(pid, **row):
    return only(histograms(), **row).parts.get(f'task:{pid}')


class Probes(guest.Case):
    modules = (delays,)
    TRACEPOINTS = ('sched_switch', 'sched_waking', 'sched_wakeup',
                   'sched_wakeup_new', 'irq_disable', 'irq_enable',
                   'preempt_disable', 'preempt_enable', 'cpu_idle',
                   'hrtimer_expire_entry', 'hrtimer_start', 'softirq_entry',
                   'irq_handler_entry', 'contention_begin',
                   'mm_vmscan_direct_reclaim_begin',
                   'workqueue_execute_start', 'block_rq_complete',
                   'writeback_dirty_folio')

    def attached(self):
        """Returns the number of probes on each tracepoint that has any."""
        return {name: count for name in self.TRACEPOINTS
                if (count := delays.probes(text=name))}

    def test_kind_that_is_off_has_no_probe(self):
        self.need('TRACEPOINTS')
        # Only the module needs one to time waits.
        at_rest = {'sched_switch': 1} if procfs.is_module() else {}
        control('kind span threshold 1s; split cpu; on')
        self.assertEqual(self.attached(), at_rest)
        for kind in procfs.available_kinds().keys() - {'wait', 'iwait',
                                                       'call'}:
            with self.subTest(kind):
                control(f'kind {kind} on')
                self.assertNotEqual(self.attached(), at_rest)
                control(f'kind {kind} off')
                self.assertEqual(self.attached(), at_rest)

    def test_blame_has_probes_only_while_a_rule_wants_it(self):
        self.need(SCHED)
        for rule in ('kind wait threshold 1s', 'kind iwait split blame',
                     'ledger on'):
            control(rule)
            self.assertIn('softirq_entry', self.attached())
            control('defaults')
            self.assertNotIn('softirq_entry', self.attached())

    def test_disable_detaches_the_probes(self):
        self.need(SCHED)
        control('kind wakeup on; kind sleep on; disable')
        self.assertEqual(self.attached(), {})
        control('enable')
        self.assertIn('sched_waking', self.attached())


class Sleeps(waiters.Case):
    def setUp(self):
        self.need(SCHED)
        super().setUp()
        control('kind *sleep on')

    def row_of(self, scene, rows):
        # With PREEMPT_RT, it may also have slept for a wait queue's spinlock.
        return only([row for row in calling(rows, f'{scene}[test_waits]')
                     if row.via != 'rt_spin_lock'])

    def test_planted_sleeps_of_each_state(self):
        kinds = {'doze': 'sleep', 'doze_killably': 'sleep',
                 'doze_interruptibly': 'isleep', 'doze_idly': 'isleep'}
        pids = {scene: self.start(scene) for scene in kinds}
        time.sleep(0.3)  # Long, to show that there is no cut-off.
        for pid in pids.values():
            waits.release(pid)
            waits.poke(pid, 1)
            waits.join(pid)
        rows = histograms()
        for scene, pid in pids.items():
            row = self.row_of(scene, rows)
            self.assertFields(row, kind=kinds[scene], count=1, worst_pid=pid,
                              worst_comm='waiter')
            self.assertEqual(row.frames[:3], [f'{scene}[test_waits]',
                                              'waiter_main[test_waits]',
                                              'kthread'])
            self.assertBetween(row.total_ns, 300 * MS, waits.elapsed_ns(pid))

    def test_locks_and_io(self):
        holder = self.start('hold_locks')
        pids = {scene: self.start(scene) for scene in waiters.LOCK_TAKERS}
        time.sleep(0.05)
        self.finish(holder)
        for scene, pid in pids.items():
            waits.join(pid)
            row = self.row_of(scene, stats())
            self.assertFields(row, kind='sleep', count=1)
            self.assertBetween(row.total_ns, 50 * MS, waits.elapsed_ns(pid))

    def test_each_way_to_sleep_in_one_function_is_a_row(self):
        holder = self.start('hold_locks')
        pids = [self.start('one_of_three_ways', depth=way) for way in range(3)]
        self.finish(holder)
        for pid in pids:
            self.finish(pid)
        rows = calling(stats(), 'one_of_three_ways[test_waits]')
        # The kernel does not count these two as the scheduler's.
        rt_mutex = r'^rt_mutex_schedule;(__rt_mutex_slowlock_locked[^;]*;)?'
        self.assertEqual(len({re.sub(rt_mutex, '', row.site) for row in rows}),
                         1, rows)
        self.assertRegex(' '.join(sorted(row.via.strip('_') for row in rows)),
                         r'^(?=.*mutex_(slow)?lock)(?=.*(down|rwbase)_read)'
                         r'(?=.*wait_for_co)\S+ \S+ \S+$')

    def test_sleep_and_wakeup_meet(self):
        pid = self.start_realtime('doze')
        control(f'kind wakeup on; kind * filter pid {pid}')
        waits.poke(pid, 1)
        # Tracing makes stamps monotonic, so that both read back exactly.
        ftrace.enable(self, 'codetag/latency', f'task_pid == {pid}')
        waits.poke(pid, 5, MS)
        events = [(ftrace.number(each, 'start_ns'),
                   ftrace.number(each, 'duration_ns'))
                  for each in ftrace.events('latency')]
        self.assertEqual(len(events), 10)
        for (start, ns), (woken, _) in zip(events[::2], events[1::2]):
            self.assertEqual(start + ns, woken)

    def test_walks_agree_with_the_unwinder(self):
        self.need('X86_64', without=['UML'])
        verified = guest.parameter('walks_verified')
        self.set_file(guest.parameter('verify_walks'), 1)
        before = int(guest.read_file(verified))
        for scene in 'many_stacks', 'stale_frames':
            waits.poke(self.start(scene), 100)
        guest.run('sh', '-c', 'ls -lR /usr/share/doc/bash | wc')
        # A walk that differs is a warning, which fails any test.
        self.assertGreaterEqual(int(guest.read_file(verified)), before + 100)

    def test_sleep_ends_at_the_wakeup_not_when_the_task_runs(self):
        pid = self.start_realtime('doze')
        control(f'kind sleep filter pid {pid}; kind sleep threshold 1ns')
        outer = timed(lambda: [waits.poke(pid, 1, hog_ns)
                               for hog_ns in (0, 99 * MS)])
        last = self.new_outliers(pid=pid)[-1]
        self.assertBetween(last.duration_ns, 0, outer - 99 * MS)
        self.assertFields(last, comm='waiter', prio=49)
        self.assertIn('doze[test_waits]', last.frames)

    def test_sleep_begins_on_time_though_the_runqueue_clock_is_old(self):
        pid = self.start_realtime('doze')
        # The load balancing after a fair task blocks would update the clock.
        self.become_realtime()
        outer = timed(waits.block_late, pid, 50 * MS)
        # On PREEMPT_RT, deleting the timer may be another sleep.
        row = only([row for row in stats()
                    if row.frames[:1] == ['block_late[test_waits]']])
        self.assertBetween(row.total_ns, 1, outer - 50 * MS)

    def test_sleep_that_began_before_it_was_on_is_no_event(self):
        pid = self.start('doze')
        control('kind *sleep off')
        waits.poke(pid, 1)
        control('kind *sleep on')
        waits.poke(pid, 3)
        self.assertEqual(self.row_of('doze', stats()).count, 2)

    def test_one_task_that_sleeps_in_turns_at_two_places(self):
        for place in 'sspsppsss':
            if place == 's':
                select.select([], [], [], 0.02)
            else:
                select.poll().poll(20)
        rows = matching(histograms(), kind='isleep', worst_pid=os.getpid())
        self.assertEqual(
            [sum(row.count for row in rows if name in row.site)
             for name in ('do_select', 'do_sys_poll')], [6, 3])

    def test_round_of_stacks_that_differ_in_one_frame(self):
        for places in 2, 3, 4, 8:
            pid = self.start('round_of_stacks', depth=places)
            control('reset')
            waits.poke(pid, 10 * places)
            rows = calling(stats(), 'round_of_stacks[test_waits]')
            self.assertEqual([row.count for row in rows], [10] * places)

    def test_stale_return_address_does_not_pass_for_a_frame(self):
        waits.poke(self.start('stale_frames'), 20)
        rows = calling(stats(), 'stale_frames[test_waits]')
        self.assertCountEqual([('detour' in row.site, row.count)
                               for row in rows], [(True, 10), (False, 10)])

    def test_status_counts_untagged_sleeps(self):
        def counted(scene):
            pid = self.start_realtime(scene)
            before = procfs.status().sleeps_untagged
            waits.poke(pid, 500)
            return procfs.status().sleeps_untagged - before
        self.assertGreaterEqual(counted('doze'), 500)
        self.assertLess(counted('plain_wait'), 250)

    @noisy(slack_ms=5)
    def test_against_sched_stat(self):
        self.need('SCHEDSTATS')
        self.set_file('/proc/sys/kernel/sched_schedstats', 1)
        for scene, event in (('doze', 'sched_stat_blocked'),
                             ('doze_interruptibly', 'sched_stat_sleep')):
            pid = self.start(scene)
            ftrace.enable(self, 'sched/' + event, f'pid == {pid}')
            for _ in range(10):
                time.sleep(0.02)
                waits.poke(pid, 1)
            theirs = [ftrace.number(each, 'delay')
                      for each in ftrace.events(event)]
            row = self.row_of(scene, stats())
            self.assertEqual((row.count, len(theirs)), (10, 10))
            self.assertNear(row.total_ns, sum(theirs), 0.05)


class Wakeups(waiters.Case):
    def setUp(self):
        self.need(SCHED)
        super().setUp()

    def test_planted_delay_and_who_held_the_cpu(self):
        pid = self.start_realtime('doze')
        control(f'kind wakeup on; kind wakeup filter pid {pid}; '
                'kind wakeup threshold 10ms')
        outer = timed(waits.poke, pid, 1, 20 * MS)
        row = only(stats(), kind='wakeup')
        self.assertFields(row, site='class:rt', count=1)
        self.assertBetween(row.total_ns, 20 * MS, outer)
        outlier = only(self.new_outliers())
        self.assertFields(outlier, pid=pid, comm='waiter', prio=49, cpu=0,
                          duration_ns=row.total_ns, holder_pid=os.getpid(),
                          holder_comm=guest.read_file('/proc/self/comm')[:-1])
        # 32-bit x86's preemption thunk has no frame, which hides its caller.
        holder = 'poke' if 'X86_32' in guest.config() else 'wake_and_hog'
        self.assertIn(f'{holder}[test_waits]',
                      procfs.frames(outlier.holder_stack))

    def test_each_class_by_task(self):
        pids = {'deadline': self.start('doze'), 'fair': self.start('doze')}
        self.assertEqual(waits.make_deadline(pids['deadline']), 0)
        pids['rt'] = self.start_realtime('doze')
        control('kind wakeup on; kind wakeup split task')
        for pid in pids.values():
            waits.poke(pid, 3)
        for name, pid in pids.items():
            self.assertEqual(part_of(pid, site='class:' + name).count, 3, name)

    def test_preemption_is_no_wakeup_and_no_sleep(self):
        pid = self.start_realtime('doze')
        control('kind wakeup on; kind *sleep on; '
                f'kind * filter pid {os.getpid()}')
        waits.poke(pid, 500)
        for kinds in ['wakeup'], ['sleep', 'isleep']:
            self.assertLess(sum(row.count for row in stats()
                                if row.kind in kinds), 250, kinds)

    @noisy(slack_ms=1)
    def test_against_a_synthetic_event(self):
        self.need('HIST_TRIGGERS', 'SYNTH_EVENTS')
        pid = self.start_realtime('doze')
        ftrace.define(self, 'synthetic_events', 'woken u64 ns')
        ftrace.define(self, 'events/sched/sched_waking/trigger',
                      f'hist:keys=pid:began=common_timestamp if pid == {pid}')
        ftrace.define(self, 'events/sched/sched_switch/trigger',
                      'hist:keys=next_pid:ns=common_timestamp-$began:'
                      'onmatch(sched.sched_waking).trace(woken,$ns)')
        ftrace.enable(self, 'synthetic/woken')
        control(f'kind wakeup on; kind wakeup filter pid {pid}')
        for hog_ms in range(5, 45, 5):
            waits.poke(pid, 1, hog_ms * MS)
        theirs = [ftrace.number(each, 'ns') for each in ftrace.events('woken')]
        row = only(stats(), kind='wakeup')
        self.assertEqual((row.count, len(theirs)), (8, 8))
        self.assertNear(row.total_ns, sum(theirs), 0.05)
        self.assertNear(row.max_ns, max(theirs), 0.05)

    def test_idle_tasks_are_left_out(self):
        control('kind wakeup on; kind *sleep on; kind wakeup split task; '
                'kind wakeup reset')
        for _ in range(20):
            time.sleep(0.005)
        rows = [row for row in histograms() if row.site]
        self.assertGreaterEqual(
            part_of(os.getpid(), site='class:fair').count, 20)
        for row in rows:
            self.assertNotEqual(row.worst_pid, 0, row)
            self.assertNotIn('task:0', row.parts)
            self.assertNotRegex(row.site, 'do_idle|cpu_startup_entry')


class Timers(guest.Case):
    modules = (delays,)

    def setUp(self):
        self.need(TIMERS)
        super().setUp()

    def test_planted_lateness(self):
        control('kind timer on')
        seen_by_callback = delays.late_timer(30 * MS, 20 * MS)
        row = only(histograms(), kind='timer', site='planted_timer')
        self.assertFields(row, module='test_delays', count=1, worst_pid=0)
        self.assertBetween(row.total_ns, 30 * MS, seen_by_callback)

    def test_timer_of_a_sleeper_belongs_to_it(self):
        control('kind timer on; kind timer split task')
        pid = guest.in_thread(lambda: [time.sleep(0.01) for _ in range(5)])
        self.assertGreaterEqual(part_of(pid, site='hrtimer_wakeup').count, 5)

    def test_timer_that_fires_within_its_slack_is_not_negative(self):
        control('kind timer on')
        # Each has 50 us of slack, in which another's interrupt may run it.
        for thread in [guest.Thread(lambda: [time.sleep(0.0002)
                                             for _ in range(50)], cpu=0)
                       for _ in range(4)]:
            thread.result()
        self.assertLess(only(stats(), site='hrtimer_wakeup').max_ns,
                        time.monotonic_ns())
        self.assertEqual(self.growth('lost_negative'), 0)

    def timerfd(self, clock, expiry_ns):
        libc = guest.libc()
        fd = libc.timerfd_create(clock, 0)
        self.addCleanup(os.close, fd)
        absolute = 1
        self.assertEqual(libc.timerfd_settime(fd, absolute, struct.pack(
            '4l', 0, 0, *divmod(expiry_ns, guest.SECOND)), None), 0)
        return fd

    def assertLateAtMost(self, ns):
        # From Linux 7.1 on, a timer that has expired already is not queued.
        for row in matching(stats(), site='timerfd_tmrproc'):
            self.assertBetween(row.max_ns, 0, ns)

    def test_timer_that_is_armed_in_the_past(self):
        control('kind timer on')
        time.sleep(0.5)
        self.assertLateAtMost(timed(
            lambda: os.read(self.timerfd(time.CLOCK_MONOTONIC, 1), 8)))

    def test_step_of_the_clock_is_no_lateness(self):
        control('kind timer on')
        fd = self.timerfd(time.CLOCK_REALTIME,
                          time.time_ns() + 600 * guest.SECOND)
        time.sleep(0.5)

        def step(seconds):
            time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)
        self.addCleanup(step, -3600)
        outer = timed(lambda: (step(3600), os.read(fd, 8)))
        only(stats(), site='timerfd_tmrproc', count=1)
        self.assertLateAtMost(outer)

    def test_rows_of_a_module_leave_with_it(self):
        # On a busy host, late ticks would push its outlier out of the ring.
        control('kind timer on; kind timer func planted_timer threshold 1ms')
        if SCHED in guest.config():
            control('kind *sleep on')
        delays.late_timer(2 * MS, MS)
        delays.slow_interrupt(0)
        self.assertIn('[test_delays]', procfs.read('stats'))
        delays.unload()
        self.assertNotIn('test_delays', procfs.read('stats'))
        self.assertEqual(matching(stats(), kind='timer', site='?'), [])
        self.assertTrue(self.new_outliers(site='planted_timer',
                                          module='test_delays'))

    def test_beside_cyclictest(self):
        """What it measures is a timer's lateness and then a wake-up."""
        self.need(SCHED, 'HIGH_RES_TIMERS', programs=['cyclictest'])
        self.pin(0)
        cyclictest = subprocess.Popen(
            'cyclictest -t1 -a0 -p80 -i5000 -N -q --laptop'.split(), text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.addCleanup(cyclictest.communicate)
        self.addCleanup(cyclictest.kill)
        control('kind timer on; kind wakeup on; '
                f'kind * filter pid {cyclictest.pid}; kind * split task')

        def cycles():
            self.assertIsNone(cyclictest.poll())
            return max((row.count for row in
                        matching(stats(), site='class:rt')), default=0)
        eventually(lambda: cycles() > 20, 'cyclictest to run')
        threads = map(int, os.listdir(f'/proc/{cyclictest.pid}/task'))
        pid, = set(threads) - {cyclictest.pid}
        # It runs on between two commands, so timers count first and last.
        control('kind timer reset')
        control('kind wakeup reset')
        time.sleep(0.1)
        self.assertEqual(delays.irqs_off_over_sleeper(200 * MS, pid), 0)
        time.sleep(0.1)
        delays.preempt_off(100 * MS)
        time.sleep(0.1)
        control('kind wakeup off')
        control('disable')
        cyclictest.terminate()
        report = cyclictest.stdout.read()

        loops, worst_ns = map(int, re.search(
            rf'T: *0 \( *{pid}\).* C: *(\d+) .* Max: *(\d+)', report).groups())
        timer = part_of(pid, site='hrtimer_wakeup')
        wakeup = part_of(pid, site='class:rt')
        self.assertBetween(timer.max_ns, 195 * MS, worst_ns, report)
        self.assertBetween(wakeup.max_ns, 50 * MS, worst_ns, report)
        self.assertTrue(5 < wakeup.count <= timer.count + 1 <= loops + 1,
                        (wakeup.count, timer.count, report))
