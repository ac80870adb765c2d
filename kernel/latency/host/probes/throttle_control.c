// SPDX-License-Identifier: GPL-2.0
#include <trace/events/writeback.h>

extern typeof(trace_balance_dirty_pages(NULL, NULL, 0, 0, 0, 0, 0, 0)) *probe;
