// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

extern typeof(file_user_path) probe;
