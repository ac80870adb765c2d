// SPDX-License-Identifier: GPL-2.0
#include <linux/swap.h>
#include <trace/events/vmscan.h>

extern typeof(trace_mm_vmscan_direct_reclaim_end(0, NULL)) *probe;
