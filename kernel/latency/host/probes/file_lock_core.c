// SPDX-License-Identifier: GPL-2.0
#include <linux/filelock.h>

static_assert(sizeof(struct file_lock_core));
