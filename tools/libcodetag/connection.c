// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finds the kernel's side, and finds it again after a reload or the loss of the descriptor. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "codetag.h"
#include "connection.h"

/* Above what programs count on, but below 64: to grow the table waits for a grace period. */
#define LOWEST_FD	48

long __code_tag_refused_at;
int __code_tag_fd = -1;
unsigned int __code_tag_epoch = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stat opened;

static void next_epoch(void)
{
	__atomic_store_n(&__code_tag_epoch, __code_tag_epoch + 1 ?: 1, __ATOMIC_RELAXED);
}

/* The program may have closed the descriptor, and got its number for another file. */
static bool still_ours(int fd)
{
	struct stat now;

	return fd >= 0 && !fstat(fd, &now) && now.st_dev == opened.st_dev &&
	       now.st_ino == opened.st_ino;
}

static int open_high(void)
{
	int high, fd = open(CODE_TAG_REQUEST_FILE, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || fd >= LOWEST_FD)
		return fd;
	high = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_FD);
	close(fd);
	return high;
}

static bool reconnect(void)
{
	int fd = __atomic_exchange_n(&__code_tag_fd, -1, __ATOMIC_RELAXED);

	if (still_ours(fd))
		close(fd);
	fd = open_high();
	if (fd < 0)
		return false;
	fstat(fd, &opened);
	__atomic_store_n(&__code_tag_fd, fd, __ATOMIC_RELAXED);
	next_epoch();
	return true;
}

static bool watch(struct code_tag_thread *thread)
{
	long error = __code_tag_fd < 0 ? -EBADF : tell_kernel(CODE_TAG_WATCH, thread);

	/* Another file under our number may answer anything. */
	if (error == -ENOTTY || (error && !still_ours(__code_tag_fd))) {
		if (!reconnect())
			return false;
		error = tell_kernel(CODE_TAG_WATCH, thread);
	}
	/* A thread for which the kernel has no room still has its requests counted. */
	return !error || error == -ENOMEM;
}

/* After a refusal one thread tries in each second, and the others do not wait for it. */
static bool may_try(void)
{
	long refused_at = __atomic_load_n(&__code_tag_refused_at, __ATOMIC_RELAXED);
	long now = time(NULL);

	if (!refused_at)
		return true;
	return refused_at != now &&
	       __atomic_compare_exchange_n(&__code_tag_refused_at, &refused_at, now, false,
					   __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

unsigned int __code_tag_watch(struct code_tag_thread *thread)
{
	int cancel_state, saved = errno;
	unsigned int epoch = 0;

	if (!may_try())
		return 0;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	if (watch(thread))
		epoch = __code_tag_epoch;
	else
		next_epoch();
	__atomic_store_n(&__code_tag_refused_at, epoch ? 0 : time(NULL), __ATOMIC_RELAXED);
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
	return epoch;
}

/* The thread that held the lock is not in the child, and no watch is inherited. */
void __code_tag_forked(void)
{
	pthread_mutex_init(&lock, NULL);
	next_epoch();
}
