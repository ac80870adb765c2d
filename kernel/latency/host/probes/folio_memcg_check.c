// SPDX-License-Identifier: GPL-2.0
#include <linux/memcontrol.h>

extern typeof(folio_memcg_check) probe;
