# SPDX-License-Identifier: GPL-2.0
"""The host's side of the benchmarks: boots guests, and judges the results."""
