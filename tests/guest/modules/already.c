// SPDX-License-Identifier: GPL-2.0
/* What the top Kbuild makes of latency_stats.ko for a patched kernel. */
#include "../../../kernel/latency/host/module/builtin_already.c"
