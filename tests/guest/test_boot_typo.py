# SPDX-License-Identifier: GPL-2.0
"""A boot with a mistake in those commands."""
import guest
import procfs

COMMANDS = 'kind iwait off; treshold 1ms; disable'


class BootTypo(guest.Case):
    def test_mistake_is_logged_and_nothing_applies(self):
        self.assertEqual(procfs.rules(), [])
        self.assertEqual(self.before.state, 'enabled')
        self.assertIn('treshold', self.before.last_error)
        self.assertTrue([line for line in guest.whole_log()
                         if self.before.last_error in line])
