/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots wait here for a thread that writes them, so that a stalled disk stops no recorder. */
#ifndef CODETAG_SPOOL_H
#define CODETAG_SPOOL_H

#include <pthread.h>

#include "recording/ages.h"
#include "recording/recording.h"

/* Beyond this, the oldest snapshots are dropped. */
#define SPOOL_BYTES (64UL << 20)

struct spooled {
	struct spooled *next;
	struct strbuf text;		/* the lines, those of "outliers" first */
	struct strbuf outliers;		/* of those lines, the ones that no other snapshot has */
	struct strbuf inherited;	/* the same, of snapshots that were dropped */
	struct recorder_note note;
	struct stamp stamp;
};

enum stored {
	STORED,
	STORE_LATER,		/* it failed, and is tried again when the next one comes */
	STORE_REFUSED,		/* it failed, and is dropped */
	STORE_BROKEN,		/* it failed, and so does the spool */
};

struct spool {
	/* Set by the caller, who zeroes the rest. @store runs in the thread. */
	enum stored (*store)(void *context, const struct spooled *snapshot);
	void *context;

	pthread_t thread;
	pthread_mutex_t lock;		/* of all that follows */
	pthread_cond_t more;
	struct spooled *first, *last;
	size_t bytes;
	u64 nr_missed;			/* that were dropped, with none waiting after them */
	bool has_news, ending, broken;
	u64 nr_stored;
	char *failure;			/* the latest */
};

/* The thread has the caller's signal mask. */
int spool_start(struct spool *spool);
/* Takes over @snapshot, and never waits for the disk. Fails once the spool is broken. */
int spool_add(struct spool *spool, struct spooled *snapshot);
/* Waits for the thread's last try. Fails if the spool is broken, or has stored nothing. */
int spool_finish(struct spool *spool);

/* Appends the lines of @snapshot. */
void spooled_put(struct strbuf *out, const struct spooled *snapshot);
void spooled_free(struct spooled *snapshot);

#endif
