// SPDX-License-Identifier: GPL-2.0
#include "work.h"

int do_work(struct work *work)
{
	return work->step(work) + 1;
}
