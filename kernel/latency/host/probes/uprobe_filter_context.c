// SPDX-License-Identifier: GPL-2.0
#include <linux/uprobes.h>

static_assert(UPROBE_FILTER_MMAP);
