// SPDX-License-Identifier: GPL-2.0
#include <trace/events/timer.h>

extern typeof(trace_hrtimer_expire_entry(NULL, (ktime_t *)NULL)) *probe;
