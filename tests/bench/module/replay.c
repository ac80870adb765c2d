// SPDX-License-Identifier: GPL-2.0
/* Gives the same durations to us and to bcachefs, to compare the quantiles. */
#include <linux/codetag_time_stats.h>
#include <linux/kernel_read_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "bench.h"

#ifdef HAVE_BCACHEFS
#include "eytzinger.h"
#include "time_stats.h"

static struct bch2_time_stats_quantiles peer;

static u64 bcachefs_quantiles[NR_QUANTILES];
module_param_array(bcachefs_quantiles, ullong, NULL, 0400);
MODULE_PARM_DESC(bcachefs_quantiles, "What bcachefs made of the last replay, at 1/16 to 15/16");

static void replay_to_peer(const u64 *durations, size_t nr)
{
	u64 now = 1, highest = 0;

	bch2_time_stats_quantiles_init(&peer);
	for (size_t i = 0; i < nr; i++) {
		__bch2_time_stats_update(&peer.stats, now, now + durations[i]);
		now += durations[i];
	}

	/* As in its sysfs files, no quantile is shown below the one before. */
	for (unsigned int i = 0; i < NR_QUANTILES; i++) {
		highest = max(highest, peer.quantiles.entries[QUANTILE_IDX(i)].m);
		bcachefs_quantiles[i] = highest;
	}
	bch2_time_stats_quantiles_exit(&peer);
}
#else
static void replay_to_peer(const u64 *durations, size_t nr)
{
}
#endif

static int replay_set(const char *text, const struct kernel_param *param)
{
	char *path __free(kfree) = kstrdup(text, GFP_KERNEL);
	const u64 *durations;
	void *data = NULL;
	ssize_t size;
	size_t nr;

	if (!bench_is_ready())
		return -EBUSY;
	if (!path)
		return -ENOMEM;

	size = kernel_read_file_from_path(strim(path), 0, &data, SZ_16M, NULL,
					  READING_UNKNOWN);
	if (size < 0)
		return size;
	durations = data;
	nr = size / sizeof(*durations);

	for (size_t i = 0; i < nr; i++)
		code_tag_time_stats_record(durations[i], "replay");
	replay_to_peer(durations, nr);
	vfree(data);
	return 0;
}

static const struct kernel_param_ops replay_ops = { .set = replay_set };
module_param_cb(replay, &replay_ops, NULL, 0200);
MODULE_PARM_DESC(replay, "Write the path of a file of native u64 durations to record them");
