// SPDX-License-Identifier: GPL-2.0
#include <linux/hrtimer.h>
#include <linux/hrtimer_bases.h>
