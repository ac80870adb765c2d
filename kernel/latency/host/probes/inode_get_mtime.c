// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

extern typeof(inode_get_mtime) probe;
