// SPDX-License-Identifier: GPL-2.0
#include <trace/events/timer.h>

extern typeof(trace_hrtimer_start(NULL, HRTIMER_MODE_ABS, true)) *probe;
