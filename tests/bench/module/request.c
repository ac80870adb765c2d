// SPDX-License-Identifier: GPL-2.0
/* The read that is stepped. Its disk must complete it at once, so that nobody sleeps. */
#include <linux/fs.h>
#include <linux/gfp.h>

#include "steps.h"

#define WARM_UP_READS	4000

static int read_block(struct file *disk, void *page)
{
	loff_t position = 0;

	return kernel_read(disk, page, PAGE_SIZE, &position) == PAGE_SIZE ? 0 : -EIO;
}

static int step_reads(struct file *disk, void *page)
{
	int err = 0;

	for (int read = 0; read < WARM_UP_READS && !err; read++) {
		/* The row turns hot only once a worker has run. */
		if (read == WARM_UP_READS / 2)
			schedule_timeout_uninterruptible(HZ / 5);
		err = read_block(disk, page);
	}
	migrate_disable();
	bench_step_tasks(smp_processor_id(), current, NULL);
	while (!err && bench_next_attempt()) {
		start_stepping();
		err = read_block(disk, page);
		stop_stepping();
	}
	migrate_enable();
	return err;
}

int bench_step_request(const char *path)
{
	struct file *disk = filp_open(path, O_RDONLY | O_DIRECT | O_LARGEFILE, 0);
	unsigned long page;
	int err;

	if (IS_ERR(disk))
		return PTR_ERR(disk);
	page = __get_free_page(GFP_KERNEL);
	err = page ? step_reads(disk, (void *)page) : -ENOMEM;
	free_page(page);
	filp_close(disk, NULL);
	return err;
}
