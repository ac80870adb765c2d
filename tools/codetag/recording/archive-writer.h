/* SPDX-License-Identifier: GPL-2.0 */
/* Writes snapshots into an archive, and keeps it within its age and its size. */
#ifndef CODETAG_ARCHIVE_WRITER_H
#define CODETAG_ARCHIVE_WRITER_H

#include "recording/pack.h"
#include "recording/spool.h"

struct keeper {
	/* Set by the caller, who zeroes the rest. */
	const char *dir;
	u64 max_age_ns, max_size;

	int dir_fd;		/* holds the lock */
	struct packer packer;
	struct strbuf block;
	struct strbuf path;	/* of the file that ends in the packer's chain, */
	u64 size;		/* if it still has this size */
	struct ages ages;
};

int keeper_open(struct keeper *keeper);
/* A failure leaves the files whole, and the next call may succeed. */
enum stored keeper_add(struct keeper *keeper, const struct spooled *snapshot);
void keeper_close(struct keeper *keeper);

#endif
