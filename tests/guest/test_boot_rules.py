# SPDX-License-Identifier: GPL-2.0
"""A boot with commands on the kernel's command line."""
import guest
import procfs
from guest import loadable, matching, only, spans

RULES = ['kind iwait off', 'kind wait split cpu', 'kind wakeup on',
         'module test_load threshold 1us', 'name value filter cgroup /later']
COMMANDS = '; '.join(RULES) + '; limit memory 9M'


class BootRules(guest.Case):
    def setUp(self):
        """Keeps the rules and the events of the boot."""
        self.addCleanup(self.check_log)
        self.before = procfs.status()

    def test_commands_are_in_force(self):
        self.assertEqual([rule for rule, _ in procfs.rules()],
                         RULES[:-1] + [RULES[-1] + ' later'])
        self.assertFields(self.before, memory_limit_bytes=9 << 20,
                          last_error='none')

    def test_rules_covered_the_initcalls(self):
        self.need(build='builtin')
        rows = procfs.histograms()
        self.assertEqual(matching(rows, kind='iwait'), [])
        # Initcalls start threads, and wait for each to be created.
        row = only(rows, func='__kthread_create_on_node')
        self.assertGreater(row.parts['cpu:0'].count, 0)
        only(rows, site='class:fair')

    def test_rule_reaches_a_module(self):
        loadable.load()
        only(self.new_outliers(), name='init', duration_ns=7000)

    def test_filter_names_a_cgroup_that_comes_later(self):
        spans.record(1)
        self.make_cgroup('/later')
        guest.enter_cgroup('/later')
        spans.record(10)
        only(procfs.stats(), name='value', total_ns=10)
