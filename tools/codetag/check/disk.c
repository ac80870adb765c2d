// SPDX-License-Identifier: GPL-2.0
/* Scenes with a slow disk: a loop device, whose file in memory is kept locked. */
#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <linux/userfaultfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check/expect.h"

enum { BACKING, DISK };

#define DISK_BYTES	(1024 * 1024L)
#define BLOCK_BYTES	4096

/* The kernel detaches it with its last descriptor, however we end. */
static int attach_loop(struct stage *stage, int control)
{
	struct loop_config config = {
		.fd = stage->fds[BACKING],
		.info.lo_flags = LO_FLAGS_AUTOCLEAR,
	};
	int number = ioctl(control, LOOP_CTL_GET_FREE);

	if (number < 0)
		return -1;
	stage->object = label_of("loop%d", number);
	stage->fds[DISK] = open(label_of("/dev/loop%d", number).text,
				O_RDWR | O_DIRECT | O_CLOEXEC);
	if (stage->fds[DISK] < 0)
		return -1;
	/* That keeps udev from reading it. */
	flock(stage->fds[DISK], LOCK_EX | LOCK_NB);
	return ioctl(stage->fds[DISK], LOOP_CONFIGURE, &config);
}

static int make_disk(struct take *take)
{
	int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC), ret = 0;
	int *fds = take->stage->fds;

	if (control < 0)
		return fail("cannot open /dev/loop-control: %s" CURE("run modprobe loop"),
			    strerror(errno));
	fds[BACKING] = memfd_create("codetag-check", MFD_CLOEXEC);
	if (fds[BACKING] < 0 || ftruncate(fds[BACKING], DISK_BYTES) ||
	    attach_loop(take->stage, control))
		ret = fail("cannot set up a loop device: %s", strerror(errno));
	close(control);
	return ret;
}

static void *map_page(struct stage *stage)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	insist(stage, page != MAP_FAILED, "mmap");
	return page;
}

/* A write has the file locked while it waits for its page, which never comes. */
static void lock_backing_file(struct stage *stage)
{
	int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
	void *page = map_page(stage);
	struct uffdio_register range = {
		.range = { (unsigned long)page, getpagesize() },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};

	insist(stage, faults >= 0 &&
	       !ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) &&
	       !ioctl(faults, UFFDIO_REGISTER, &range),
	       "userfaultfd, which takes CONFIG_USERFAULTFD,");
	stage->cue = CUE_HELD;
	insist(stage, pwrite(stage->fds[BACKING], page, 1, 0) < 0, "blocking a write");
}

static void write_disk(struct stage *stage)
{
	void *block = memset(map_page(stage), 1, BLOCK_BYTES);

	await_cue(stage, CUE_HELD);
	await_sleep(stage, ROLE_HELPER, 'S');
	stall_begin(stage);
	insist(stage, pwrite(stage->fds[DISK], block, BLOCK_BYTES, 0) == BLOCK_BYTES, "write");
	stall_end(stage);
}

static void unlock_backing_file_late(struct stage *stage)
{
	keep_waiting(stage, 'D');
	kill(stage->pids[ROLE_HELPER], SIGKILL);
}

static int judge_request(struct take *take)
{
	const struct outlier *event = expect_event(take);

	return !event ? -1 :
	       expect_text(take, "disk", callsite_disk(&event->at), take->stage->object.text) ?:
	       expect_text(take, "op", event->at.op, "write");
}

const struct scene scene_io = {
	.name = "io",
	.planted = "a slow write",
	.kind = "io",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.prepare = make_disk,
	.parts = { write_disk, unlock_backing_file_late, lock_backing_file },
	.judge = judge_request,
};

static int judge_wait(struct take *take)
{
	struct label blame = label_of("disk:%s", take->stage->object.text);
	const struct outlier *event = expect_event(take);

	return !event ? -1 : expect_text(take, "blame", event->blame, blame.text) ?:
	       expect_account(take, event, blame.text, HOLD_NS / 2);
}

const struct scene scene_disk_wait = {
	.name = "disk wait",
	.planted = "a sleep for a slow write",
	.kind = "sleep",
	.threshold_ns = HOLD_THRESHOLD_NS,
	.rule = "kind io on",
	.prepare = make_disk,
	.parts = { write_disk, unlock_backing_file_late, lock_backing_file },
	.judge = judge_wait,
};
