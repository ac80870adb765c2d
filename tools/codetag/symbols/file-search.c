// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/file-search.h"
#include "util/text.h"

#define native_header E##lf##W(E##hdr)

static u64 mtime_ns(const struct stat *status)
{
	return status->st_mtim.tv_sec * NSEC_PER_SEC + status->st_mtim.tv_nsec;
}

void identity_set_inode(struct file_identity *identity, const struct stat *status)
{
	identity->ino = status->st_ino;
	identity->size = status->st_size;
	identity->mtime_ns = mtime_ns(status);
}

bool identity_has_inode(const struct file_identity *identity, const struct stat *status)
{
	return identity->ino == status->st_ino && identity->size == (u64)status->st_size &&
	       identity->mtime_ns == mtime_ns(status);
}

static void add_mapping(struct file_search *search, u64 pid, const struct raw_map *map)
{
	search->paths[search->nr_paths++] =
		filename_of("/proc/%llu/map_files/%llx-%llx", pid, map->start, map->end);
}

void file_search_init(struct file_search *search, const struct file_identity *identity,
		      const struct raw_stack *stack, const struct raw_map *map)
{
	struct strbuf path = {};

	search->identity = identity;
	search->nr_paths = 0;
	if (stack)
		add_mapping(search, stack->tgid, map);
	/* The first thread may have ended before the others. */
	if (stack && stack->pid != stack->tgid)
		add_mapping(search, stack->pid, map);
	text_decode(&path, or_empty(map->path), DECODE_BYTES);
	if (*strbuf_text(&path) == '/') {
		if (stack)
			search->paths[search->nr_paths++] =
				filename_of("/proc/%llu/root%s", stack->tgid, path.data);
		search->paths[search->nr_paths++] = filename_of("%s", path.data);
	}
	strbuf_release(&path);
}

/* Opening a device or a FIFO has effects. So has reading in /proc and /sys, which use no blocks. */
static int open_plain_file(const char *path, struct stat *status)
{
	int place = open(path, O_PATH), fd = -1;
	char again[32];

	if (place < 0)
		return -1;
	snprintf(again, sizeof(again), "/proc/self/fd/%d", place);
	/* Its owner may hold a lease. */
	if (!fstat(place, status) && S_ISREG(status->st_mode) && status->st_blocks)
		fd = open(again, O_RDONLY | O_NONBLOCK);
	close(place);
	return fd;
}

void file_search_open(struct sandbox_request *request)
{
	const struct file_search *search = request->context;

	for (size_t i = 0; i < search->nr_paths; i++) {
		struct stat status;
		int fd = open_plain_file(search->paths[i].text, &status);

		if (fd < 0)
			continue;
		if (identity_has_inode(search->identity, &status)) {
			request->fds[0] = fd;
			request->nr_fds = 1;
			return;
		}
		if (*search->identity->build_id)
			request->fds[request->nr_fds++] = fd;
	}
}

int vdso_open(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const native_header *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0 || !write_fully(fd, (const char *)header,
				   header->e_shoff + (size_t)header->e_shnum * header->e_shentsize))
		return fd;
	close(fd);
	return -1;
}
