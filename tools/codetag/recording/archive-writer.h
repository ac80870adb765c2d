/* SPDX-License-Identifier: GPL-2.0 */
/* Writes snapshots into an archive, and keeps it within its age and its size. */
#ifndef CODETAG_ARCHIVE_WRITER_H
#define CODETAG_ARCHIVE_WRITER_H

#include "recording/pack.h"
#include "recording/spool.h"

struct archive_writer {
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

int archive_writer_open(struct archive_writer *writer);
/* A failure leaves the files whole, and the next call may succeed. */
enum stored archive_writer_add(struct archive_writer *writer, const struct spooled *snapshot);
void archive_writer_close(struct archive_writer *writer);

#endif
