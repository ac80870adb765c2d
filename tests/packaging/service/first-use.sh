# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What somebody does first on a new kernel: starts to record, and checks the answers.

test ! -e /proc/latency
started=$(now)
systemctl enable --now codetag
eventually holds_rules
eventually is_recording "$started"
modinfo -F signer latency_stats | grep DKMS
# The weight has systemd enable the cpu controller, without which no quota can be staged.
systemd-run --quiet --scope --property CPUWeight=100 codetag check
holds_rules
test "$(systemctl show -P NRestarts codetag)" = 0
