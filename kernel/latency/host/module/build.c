// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/moduleparam.h>
#include <linux/uuid.h>

#include "../build.h"
#include "symbols.h"

char *tstat_initial_commands;
module_param_named(rules, tstat_initial_commands, charp, 0);
MODULE_PARM_DESC(rules, "Commands for /proc/latency/control, separated by ';'");

static char boot_id[UUID_STRING_LEN + 1];

static bool __init read_boot_id(void)
{
	struct file *file = filp_open("/proc/sys/kernel/random/boot_id", O_RDONLY, 0);
	loff_t pos = 0;
	ssize_t len;

	if (IS_ERR(file))
		return false;
	len = kernel_read(file, boot_id, UUID_STRING_LEN, &pos);
	fput(file);
	return len == UUID_STRING_LEN && uuid_is_valid(boot_id);
}

int __init tstat_host_init(void)
{
	uuid_t uuid;

	/* Without /proc, an id of our own still tells one boot from the next. */
	if (!read_boot_id()) {
		uuid_gen(&uuid);
		snprintf(boot_id, sizeof(boot_id), "%pU", &uuid);
	}
	return tstat_symbols_init();
}

void tstat_host_exit(void)
{
	tstat_symbols_exit();
}

const char *tstat_boot_id(void)
{
	return boot_id;
}

static int __init latency_stats_init(void)
{
	return tstat_start(TSTAT_EARLY) ?: tstat_start(TSTAT_LATE);
}
module_init(latency_stats_init);

static void __exit latency_stats_exit(void)
{
	tstat_stop();
}
module_exit(latency_stats_exit);

MODULE_DESCRIPTION("Latency statistics by callsite");
MODULE_LICENSE("GPL");
