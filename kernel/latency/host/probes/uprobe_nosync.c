// SPDX-License-Identifier: GPL-2.0
#include <linux/uprobes.h>

extern typeof(uprobe_unregister_nosync) probe;
