# SPDX-License-Identifier: GPL-2.0
"""Which sites a rule reaches, and which rule wins."""
import fnmatch

import guest
import procfs
import waiters
from guest import MS, line_of, loadable, matching, only, spans, waits
from procfs import control, kinds, rules, sites, stats


def site(name='value'):
    return only(sites('name=' + name), name=name)


def untagged_waits(selectors):
    """How many of the module's kinds wait and iwait a rule counts."""
    words = selectors.split()
    selector = dict(zip(words[::2], words[1::2]))
    if not procfs.is_module() or selector.keys() - {'func', 'module', 'kind'}:
        return 0
    return len(fnmatch.filter(['wait', 'iwait'], selector.get('kind', '*')))


class Selectors(guest.Case):
    modules = (spans,)

    def assertReaches(self, selectors, expected):
        """Checks the sites that a rule turns off, and its own count."""
        control(f'defaults; {selectors} off')
        reached = matching(sites('state=off'), record='site')
        wanted = [each for each in self.sites if expected(each)]
        self.assertEqual([each.id for each in reached],
                         [each.id for each in wanted], selectors)
        self.assertEqual([count for _, count in rules()],
                         [len(wanted) + untagged_waits(selectors)], selectors)
        return len(wanted) + untagged_waits(selectors)

    def check(self, table, nothing=()):
        self.sites = sites('site id=')
        for selectors, expected in table.items():
            self.assertTrue(self.assertReaches(selectors, expected), selectors)
        for selectors in nothing:
            self.assertReaches(selectors, lambda each: False)

    def test_file(self):
        if not procfs.is_module():
            self.check({
                'file fs/pipe.c': lambda s: s.file == 'fs/pipe.c',
                'file pipe.c': lambda s: s.file.endswith('/pipe.c'),
                'file fs/*': lambda s: s.file.startswith('fs/'),
            })
        self.check({
            'file spans.[ch]': lambda s: s.file.rpartition('/')[2] in (
                'spans.c', 'spans.h'),
        }, nothing=['file ipe.c', 'file fs'])

    def test_line(self):
        first, last = (line_of('spans.c', text)
                       for text in ('"value"', '"again"'))
        self.check({
            f'line {first}': lambda s: s.line == first,
            f'line {first}-{last}': lambda s: first <= s.line <= last,
            f'line {first + 1}-{last - 1}': lambda s: first < s.line < last,
        })

    def test_func_and_name(self):
        self.check({
            'func record': lambda s: s.func == 'record',
            'func finish_?wice': lambda s: s.func == 'finish_twice',
            'name burst_a*': lambda s: str(s.name).startswith('burst_a'),
            'name *': lambda s: s.name,
            'name inline': lambda s: s.name == 'inline',
        }, nothing=['name valu'])

    def test_module(self):
        self.check({
            'module test_spans': lambda s: s.module == 'test_spans',
            'module test-sp*': lambda s: s.module == 'test_spans',
            'module *': lambda s: s.module,
        }, nothing=['module vmlinux'])

    def test_kind_and_all_selectors_together(self):
        self.check({
            'kind wait': lambda s: s.kind == 'wait',
            'kind *wait': lambda s: s.kind in ('wait', 'iwait'),
            'kind span name again module test_spans func finish* '
            'line 1-999 file spans.c': lambda s: s.name == 'again',
        }, nothing=['name again func record', 'kind wait name value'])

    def test_rows_without_a_file_obey_only_kind(self):
        control('file * split cpu; func * split cpu; module * split cpu; '
                'line 0-99999 split cpu; kind * name * split cpu')
        self.assertEqual({kind.split for kind in kinds().values()}, {'off'})
        control('split task; kind timer split cpu')
        for name, kind in procfs.available_kinds().items():
            self.assertEqual(kind.split, 'cpu' if name == 'timer' else 'task')

    def test_on_needs_a_kind_selector_for_the_other_kinds(self):
        self.need('CODETAG_TIME_STATS_SCHED')

        def kinds_on():
            return {name for name, kind in kinds().items()
                    if kind.state == 'on'} - {'wait', 'iwait'}
        control('on')
        self.assertEqual(kinds_on(), set())
        control('kind *sleep on')
        self.assertEqual(kinds_on(), {'sleep', 'isleep'})
        self.assertEqual(rules()[-1], ('kind *sleep on', 2))
        control('off')
        self.assertEqual(kinds_on(), set())

    def test_threshold_needs_a_kind_selector_for_idle_waits(self):
        def thresholds():
            return {(each.kind or each.name, each.threshold_ns)
                    for each in sites('file=fs/pipe.c') + sites('available=1')}
        control('threshold 9s')
        self.assertEqual({kind for kind, ns in thresholds() if ns == 'off'},
                         {'iwait', 'isleep'})
        control('kind i* threshold 8s')
        self.assertNotIn('off', {ns for _, ns in thresholds()})


class Symbols(waiters.Case):
    """func and module pick among the rows without a file."""

    def setUp(self):
        self.need('CODETAG_TIME_STATS_SCHED')
        super().setUp()

    def doze(self):
        """Returns the sleeps that are counted of two scenes, 3 each."""
        for scene in 'doze', 'doze_killably':
            waits.poke(self.start(scene), 3)
        return {row.frames[0]: row for row in matching(stats(), kind='sleep')}

    def test_by_the_innermost_frame(self):
        control('kind sleep func doze_kill* on')
        self.assertEqual(
            {name: row.count for name, row in self.doze().items()},
            {'doze_killably[test_waits]': 3})

    def test_by_any_frame_and_its_module(self):
        control('kind sleep func waiter_main module test-waits on')
        self.assertCountEqual(self.doze(), ['doze[test_waits]',
                                            'doze_killably[test_waits]'])

    def test_not_without_a_kind(self):
        control('kind sleep on; func doze off; module test_waits off')
        self.assertIn('doze[test_waits]', self.doze())

    def test_rows_that_are_there_follow_new_rules(self):
        control('kind sleep module test_waits on')
        self.doze()
        control('kind sleep func doze reset; kind sleep func doze_killably '
                'threshold 1ns')
        rows = self.doze()
        self.assertEqual([rows[f'{name}[test_waits]'].count
                          for name in ('doze', 'doze_killably')], [3, 6])
        self.assertEqual([outlier.frames[0] for outlier in
                          self.new_outliers()],
                         ['doze_killably[test_waits]'] * 3)


class Precedence(guest.Case):
    modules = (spans,)

    def test_off_stops_events_and_keeps_the_row(self):
        spans.record(1)
        control('name value off; name again off')
        spans.record(1)
        spans.finish_twice(1)
        self.assertEqual([(row.func, row.name, row.count) for row in
                          matching(stats(), module='test_spans')],
                         [('record', 'value', 1), ('finish_twice', None, 1)])
        control('name value on')
        spans.record(1)
        only(stats(), name='value', count=2)

    def test_off_stops_a_wait(self):
        self.addCleanup(loadable.unload)
        control('func time_out off')
        loadable.time_out(MS)
        self.assertEqual(matching(stats(), func='time_out'), [])

    def test_last_matching_rule_wins(self):
        control('name value off; module test_spans on')
        self.assertEqual(site().state, 'on')
        control('defaults; module test_spans off; name value on')
        self.assertEqual((site().state, site('again').state), ('on', 'off'))

    def test_settings_are_independent(self):
        control('name value threshold 1ms; func record split cgroup 2; '
                'kind span filter cpu 0; name val* off')
        self.assertFields(site(), threshold_ns=MS, split='cgroup:2',
                          filter='cpu:0', state='off')
        control('name value split off; name value filter pid 1')
        self.assertFields(site(), threshold_ns=MS, split='off',
                          filter='pid:1', state='off')

    def test_rule_replaces_its_twin_and_becomes_the_last(self):
        control('name value kind span off; name value kind span split cpu; '
                'func record off; kind span name value on')
        self.assertEqual(len(rules()), 3)
        self.assertEqual(rules()[1], ('func record off',
                                      1 + untagged_waits('func record')))
        self.assertFields(site(), state='on', split='cpu')

    def test_forget_drops_rules_with_exactly_these_selectors(self):
        control('func record threshold 2s; name value threshold 1s; '
                'name value off; name val* split cpu; filter pid 1')
        control('name value forget; name never forget')
        self.assertFields(site(), state='on', threshold_ns=2000 * MS,
                          split='cpu', filter='pid:1')
        control('forget')
        self.assertEqual(rules(), [
            ('func record threshold 2s', 1 + untagged_waits('kind wait')),
            ('name val* split cpu', 1)])

    def test_defaults_keeps_the_events(self):
        spans.record(1)
        control('off; threshold 1s; split cpu; filter pid 1; defaults')
        self.assertFields(site(), state='on', threshold_ns='off', split='off',
                          filter='off')
        only(stats(), name='value', count=1)

    def test_rules_reach_a_module_that_comes_later(self):
        self.addCleanup(loadable.unload)
        control('module test-load kind wait off; name init threshold 1us; '
                'name init split cpu')
        self.assertEqual([count for _, count in rules()],
                         [untagged_waits('module m kind wait'), 0, 0])
        for loads in 1, 2:
            loadable.load()
            self.assertEqual([count for _, count in rules()],
                             [1 if procfs.is_module() else 3, 1, 1])
            row = only(procfs.histograms(), module='test_load')
            self.assertFields(row, name='init', split='cpu')
            self.assertEqual(row.parts[f'cpu:{row.worst_cpu}'].count, 1)
            self.assertEqual(len(self.new_outliers(name='init')), loads)
            loadable.unload()
