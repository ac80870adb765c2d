// SPDX-License-Identifier: GPL-2.0
#include <trace/events/block.h>

extern typeof(trace_block_io_start) probe;
