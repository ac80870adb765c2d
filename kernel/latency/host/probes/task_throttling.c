// SPDX-License-Identifier: GPL-2.0
/* A quota stops each task as it returns to user space, and not its whole queue. */
#include <linux/sched.h>

static_assert(sizeof_field(struct task_struct, throttled));
