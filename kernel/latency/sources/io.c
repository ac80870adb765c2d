// SPDX-License-Identifier: GPL-2.0
/*
 * io: one request of a block device, from queueing to completion, as /proc/diskstats counts
 * them. A stacked disk has bios instead. The key is the disk's name, and in its last byte the
 * operation.
 */
#include "../blame/actor.h"
#include "../blame/disk.h"
#include "../record/record.h"
#include "io.h"
#include "kinds.h"

void tstat_describe_io(struct tstat_callsite *callsite, const char *disk, enum tstat_io_op op,
		       struct seq_buf *scratch)
{
	static const char *const names[TSTAT_NR_IO_OPS] = { "read", "write", "flush", "discard" };
	size_t start = seq_buf_used(scratch);

	seq_buf_puts(scratch, "dev:");
	tstat_put_escaped(scratch, disk);
	callsite->fields[TSTAT_SITE] = tstat_text_seal(scratch, start);
	callsite->fields[TSTAT_OP] = names[op];
}

static void describe(struct tstat_callsite *callsite, const unsigned long *key, unsigned int len,
		     struct seq_buf *scratch)
{
	char name[TSTAT_NAME_SIZE];
	size_t last = len * sizeof(*key) - 1;
	enum tstat_io_op op = ((const u8 *)key)[last];

	memcpy(name, key, last);
	name[last] = '\0';
	tstat_describe_io(callsite, name, op, scratch);
}

struct tstat_payer tstat_payer_of_io(const struct tstat_in_flight *flight)
{
	const struct tstat_io_owner *owner = &flight->owner;
	const struct tstat_blame *blame = tstat_blame_of(owner->actor);
	struct tstat_payer payer = { owner->pid, owner->tgid, -1, owner->born };

	payer.cgroup = owner->cgroup;
	if (blame->type == TSTAT_BLAME_TASK)
		memcpy(payer.comm, blame->name.text, sizeof(payer.comm));
	return payer;
}

static void keep_actors_of(const struct tstat_in_flight *flight, void *unused)
{
	tstat_actor_keep(flight->disk);
	tstat_actor_keep(flight->owner.actor);
	tstat_actor_keep(flight->owner.limit);
}

static void keep_actors(void)
{
	tstat_visit_flights(keep_actors_of, NULL);
	if (IS_ENABLED(CONFIG_CODETAG_TIME_STATS_IO))
		tstat_keep_dirtiers();
}

#ifdef CONFIG_CODETAG_TIME_STATS_IO
#include <linux/blk-mq.h>
#include <trace/events/block.h>

static_assert(DISK_NAME_LEN == TSTAT_NAME_SIZE);

/* A stacked disk takes any number of bios, which must leave room for the requests below. */
#define WAYS_OF_BIOS	(TSTAT_WAYS / 2)

static __always_inline enum tstat_io_op op_of(enum req_op op)
{
	if (op_is_write(op))
		return op == REQ_OP_DISCARD ? TSTAT_DISCARD : TSTAT_WRITE;
	return op == REQ_OP_FLUSH ? TSTAT_FLUSH : TSTAT_READ;
}

static __always_inline void publish(struct tstat_in_flight *flight)
{
	flight->owner.cgroup = tstat_cgroup_tryget(flight->owner.cgroup);
	/* Pairs with smp_rmb() in copy_flight(). */
	smp_wmb();
	WRITE_ONCE(flight->start, __tstat_now());
}

static __always_inline struct tstat_in_flight *begin(const void *key, unsigned int ways,
						     struct gendisk *disk, enum req_op op,
						     struct bio *bio)
{
	struct tstat_in_flight *flight = tstat_flight_claim(key, ways);

	if (unlikely(!flight))
		return NULL;
	flight->issued = 0;
	/* A request's address, and so its place, mostly stays with one disk. */
	flight->disk = tstat_disk_actor(disk->disk_name, flight->disk);
	if (unlikely(disk->flags & GENHD_FL_HIDDEN))
		flight->disk = tstat_disk_shown_for(flight->disk);
	flight->op = op_of(op);
	flight->splits = 0;
	tstat_find_io_owner(&flight->owner, bio, flight->disk);
	publish(flight);
	return flight;
}

static noinline void record_slow(const struct tstat_in_flight *flight, const unsigned long *key,
				 unsigned int len, u64 now)
{
	static const struct tstat_stack no_stack;
	struct tstat_payer payer = tstat_payer_of_io(flight);
	struct tstat_event event = {
		.ns = now - flight->start,
		.end = now,
		.payer = &payer,
		.stack = &no_stack,
		.device_ns = now - clamp(flight->issued ?: now, flight->start, now) + 1,
		.cpu = raw_smp_processor_id(),
	};

	tstat_record_keyed_slow(&tstat_io_kind, key, len, &event);
}

static __always_inline void record(const struct tstat_in_flight *flight, struct gendisk *disk,
				   u64 now)
{
	unsigned long key[DISK_NAME_LEN / sizeof(long)] __uninitialized;
	const char *name = disk->disk_name;
	u64 ns = now - flight->start;
	unsigned int len = 0;

	if (!tstat_stamp_is_current(&tstat_io_kind, flight->start))
		return;
	if (unlikely(disk->flags & GENHD_FL_HIDDEN) && *tstat_actor_name(flight->disk))
		name = tstat_actor_name(flight->disk);
	do {
		memcpy(&key[len], name + len * sizeof(long), sizeof(long));
	} while (++len < ARRAY_SIZE(key) && name[len * sizeof(long) - 1]);
	((u8 *)key)[len * sizeof(long) - 1] = flight->op;
	if (unlikely(READ_ONCE(tstat_io_kind.common) ||
		     !(len == 1 ? tstat_try_record_word(&tstat_io_kind, *key, ns) :
				  tstat_try_record_keyed(&tstat_io_kind, key, len, ns))))
		record_slow(flight, key, len, now);
}

/* Another CPU's clock may be a little ahead. */
static __always_inline u64 now_for(const struct tstat_in_flight *flight)
{
	return max(__tstat_now(), flight->start);
}

static struct tstat_in_flight *begin_request(struct request *rq)
{
	if (blk_rq_is_passthrough(rq) || !rq->q->disk)
		return NULL;
	return begin(rq, TSTAT_WAYS, rq->q->disk, req_op(rq), rq->bio);
}

static void request_queued(void *unused, struct request *rq)
{
	if (TSTAT_SEES_EACH_QUEUEING || !tstat_flight_find(rq))
		begin_request(rq);
}

/* A flush is made by the block layer itself, for whoever wants one by then. */
static void request_issued(void *unused, struct request *rq)
{
	struct tstat_in_flight *flight = tstat_flight_find(rq);

	if (unlikely(!flight) && (!TSTAT_SEES_EACH_QUEUEING || req_op(rq) == REQ_OP_FLUSH))
		flight = begin_request(rq);
	if (likely(flight))
		WRITE_ONCE(flight->issued, __tstat_now());
}

static void request_merged(void *unused, struct request *rq)
{
	struct tstat_in_flight *flight = tstat_flight_find(rq);

	if (flight)
		tstat_flight_end(flight);
}

/* A flush without data is neither inserted nor issued, so it may have to go by its bio. */
static __always_inline bool goes_by_bio(const struct bio *bio)
{
	return !TSTAT_SEES_EACH_QUEUEING && bio && op_is_flush(bio->bi_opf) && !bio_sectors(bio);
}

static void request_completed(void *unused, struct request *rq, blk_status_t error,
			      unsigned int bytes)
{
	struct tstat_in_flight *flight = tstat_flight_find(rq);
	u64 now;

	if (unlikely(!flight) && goes_by_bio(rq->bio))
		flight = tstat_flight_find(rq->bio);
	if (unlikely(!flight))
		return;
	now = now_for(flight);
	tstat_disk_served(flight->disk, flight->owner.actor, flight->owner.limit, flight->start,
			  now);
	/* A write that a flush follows completes once more after that. */
	if ((rq->bio && bytes < blk_rq_bytes(rq)) ||
	    (rq->rq_flags & RQF_FLUSH_SEQ && flight->op != TSTAT_FLUSH))
		return;
	record(flight, rq->q->disk, now);
	tstat_flight_end(flight);
}

static noinline void begin_bio(struct bio *bio)
{
	struct tstat_in_flight *flight = begin(bio, WAYS_OF_BIOS, bio->bi_bdev->bd_disk,
					       bio_op(bio), bio);

	if (flight)
		WRITE_ONCE(flight->issued, flight->start);
}

static __always_inline void begin_empty_flush(struct bio *bio)
{
	if (goes_by_bio(bio) && queue_is_mq(bdev_get_queue(bio->bi_bdev)))
		begin(bio, TSTAT_WAYS, bio->bi_bdev->bd_disk, bio_op(bio), bio);
}

static void bio_queued(void *unused, struct bio *bio)
{
	if (!queue_is_mq(bdev_get_queue(bio->bi_bdev)))
		begin_bio(bio);
	else
		begin_empty_flush(bio);
}

/* The flight of the bio that a @piece is chained to, which cannot end before it. */
static struct tstat_in_flight *rest_of(struct bio *piece, struct gendisk *disk)
{
	struct tstat_in_flight *rest = NULL;

	if (piece->bi_private && !queue_is_mq(disk->queue))
		rest = tstat_flight_find(piece->bi_private);
	return rest && rest->disk == tstat_find_disk_actor(disk->disk_name) ? rest : NULL;
}

static void bio_split_off(void *unused, struct bio *bio, unsigned int sector)
{
	struct tstat_in_flight *flight = tstat_flight_find(bio), *rest;

	/* The device mapper trims the bio itself, and counts what is left as another. */
	if (flight) {
		flight->splits += flight->splits < U16_MAX;
		return;
	}
	rest = rest_of(bio, bio->bi_bdev->bd_disk);
	flight = rest ? tstat_flight_claim(bio, WAYS_OF_BIOS) : NULL;
	if (!flight)
		return;
	flight->issued = rest->issued;
	flight->owner = rest->owner;
	flight->disk = rest->disk;
	flight->op = rest->op;
	flight->splits = 0;
	publish(flight);
}

/* A driver that hands on the bio itself, and no clone, never sees its end. */
static void bio_remapped(void *unused, struct bio *bio, dev_t from, sector_t sector)
{
	struct tstat_in_flight *flight = tstat_flight_find(bio);
	struct gendisk *disk = bio->bi_bdev->bd_disk;

	if (!flight || disk_devt(disk) == from)
		return;
	if (disk->flags & GENHD_FL_HIDDEN)
		tstat_disk_show_as(tstat_find_disk_actor(disk->disk_name), flight->disk);
	tstat_flight_end(flight);
	/* Its queueing is not announced again. */
	begin_empty_flush(bio);
}

static void bio_completed(void *unused, struct request_queue *queue, struct bio *bio)
{
	struct tstat_in_flight *own = tstat_flight_find(bio);
	/* Not every driver tells of its splits. */
	struct tstat_in_flight *flight = own ?: rest_of(bio, queue->disk);
	unsigned int pieces = own ? own->splits + 1 : 1;
	u64 now;

	if (!flight)
		return;
	now = now_for(flight);
	tstat_disk_passed_on(flight->disk, flight->owner.limit, flight->start, now);
	while (pieces--)
		record(flight, queue->disk, now);
	if (own)
		tstat_flight_end(own);
}

static int io_attach(const char **failed)
{
	int err = tstat_flights_start();

	if (err)
		return err;
	err = tstat_disks_start();
	if (err)
		tstat_flights_stop();
	return err;
}

static void io_detach(void)
{
	tstat_disks_stop();
	tstat_flights_stop();
}

/* Each end before its start, so that no start is left open. */
static const struct tstat_tracepoint tracepoints[] = {
	TSTAT_TRACEPOINT(block_rq_complete, request_completed),
	TSTAT_TRACEPOINT(block_rq_merge, request_merged),
	TSTAT_TRACEPOINT(block_bio_complete, bio_completed),
	TSTAT_TRACEPOINT(block_bio_remap, bio_remapped),
	TSTAT_TRACEPOINT(block_split, bio_split_off),
	TSTAT_TRACEPOINT(block_rq_issue, request_issued),
	TSTAT_QUEUEING_TRACEPOINT(request_queued),
	TSTAT_TRACEPOINT(block_bio_queue, bio_queued),
	{ }
};

static struct tstat_probes probes = {
	.attach = io_attach,
	.detach = io_detach,
	.tracepoints = tracepoints,
};
#endif

struct tstat_kind tstat_io_kind = {
	.name = "io",
	.needs = TSTAT_NEEDS(CODETAG_TIME_STATS_IO),
	.flags = TSTAT_FEEDS_LEDGER,
#ifdef CONFIG_CODETAG_TIME_STATS_IO
	.probes = { &tstat_page_probes, &probes },
#endif
	.describe = describe,
	.keep_actors = keep_actors,
};
