// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/file.h>

extern typeof(get_file_active) probe;
