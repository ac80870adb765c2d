// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

extern typeof(get_user_pages_remote(NULL, 0, 0, 0, NULL, NULL)) probe;
