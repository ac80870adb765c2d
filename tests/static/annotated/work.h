/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/types.h>

struct work {
	u64 stamp;
	int (*step)(struct work *work);
};

int do_work(struct work *work);
