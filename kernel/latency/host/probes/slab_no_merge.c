// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

extern typeof(SLAB_NO_MERGE) probe;
