// SPDX-License-Identifier: GPL-2.0
#include <linux/hrtimer.h>

extern typeof(hrtimer_setup_sleeper_on_stack) probe;
