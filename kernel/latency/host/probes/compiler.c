// SPDX-License-Identifier: GPL-2.0
/* If this one fails, no other's failure means anything. */
#include <linux/sched.h>

static_assert(sizeof(struct task_struct));
