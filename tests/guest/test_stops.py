# SPDX-License-Identifier: GPL-2.0
"""The tests' own rule for repeating one."""
import collections
import contextlib
import io
import os
import unittest

import guest
import stops
from guest import MS


class Repeats(guest.Case):
    def replace(self, name, value):
        self.addCleanup(setattr, stops, name, getattr(stops, name))
        setattr(stops, name, value)

    def play(self, *script):
        """Runs a noisy test whose tries are (ms stopped, whether it passes).

        Returns the verdict, and the tally of tries, stops and repeats.
        """
        log = [b'%d\n' % (500 * MS)]  # From before the test.
        self.replace('tally', collections.Counter())
        self.replace('catch_up', lambda: len(b''.join(log)))
        self.replace('samples', lambda offset: b''.join(log)[offset:])
        tries = iter(script)

        class Scripted(unittest.TestCase):
            @stops.noisy(slack_ms=10)
            def runTest(self):
                ms, passes = next(tries)
                log.append(b'%d\n' % MS * ms + b'0\n')
                self.assertTrue(passes)

        with contextlib.redirect_stdout(io.StringIO()) as output:
            result = Scripted().run(unittest.TestResult())
        self.assertEqual(result.errors, [])
        self.assertEqual(output.getvalue().count('# repeating '),
                         stops.tally['repeated'])
        return result.wasSuccessful(), *(
            stops.tally[key] for key in ('tries', 'stopped', 'repeated'))

    def test_failure_without_a_stop_is_final(self):
        self.assertEqual(self.play((0, False), (0, True)), (False, 1, 0, 0))

    def test_stop_within_the_slack_is_no_excuse(self):
        self.assertEqual(self.play((9, False), (0, True)), (False, 1, 0, 0))

    def test_failure_with_a_stop_is_repeated(self):
        self.assertEqual(self.play((10, False), (0, True)), (True, 2, 1, 1))

    def test_stop_excuses_only_its_own_try(self):
        self.assertEqual(self.play((10, False), (0, False), (0, True)),
                         (False, 2, 1, 1))

    def test_tries_run_out(self):
        self.assertEqual(self.play(*[(10, False)] * 3, (0, True)),
                         (False, 3, 3, 2))

    def test_hosts_log_reaches_the_guest(self):
        first, second = stops.catch_up(), stops.catch_up()
        self.assertLess(first, second)
        self.assertLessEqual(second, os.path.getsize(os.environ['STOPS']))
        self.assertRegex(stops.samples(first), rb'\A(\d+\n){2,}\Z')
