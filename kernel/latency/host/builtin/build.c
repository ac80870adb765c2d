// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>
#include <linux/random.h>
#include <linux/uuid.h>

#include "../build.h"

char *tstat_initial_commands;
core_param(latency_stats, tstat_initial_commands, charp, 0);

int __init tstat_host_init(void)
{
	return 0;
}

void tstat_host_exit(void)
{
}

/* Not at boot, when there is no entropy to make it from. The caller serialises. */
const char *tstat_boot_id(void)
{
	static char id[UUID_STRING_LEN + 1];
	size_t len = UUID_STRING_LEN;
	u8 uuid[UUID_SIZE];

	if (id[0] || (IS_ENABLED(CONFIG_SYSCTL) && !random_read_boot_id(id, &len)))
		return id;
	generate_random_uuid(uuid);
	snprintf(id, sizeof(id), "%pU", uuid);
	return id;
}

static int early_error __initdata;

/* Called from start_kernel(). */
void __init code_tag_time_stats_init(void)
{
	early_error = tstat_start(TSTAT_EARLY);
}

static int __init latency_stats_init(void)
{
	return early_error ?: tstat_start(TSTAT_LATE);
}
late_initcall_sync(latency_stats_init);
