/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The process's one descriptor of CODE_TAG_REQUEST_FILE. */
#ifndef CONNECTION_H
#define CONNECTION_H

#include <errno.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <linux/codetag_request.h>

#pragma GCC visibility push(hidden)

extern int __code_tag_fd;
/* Never 0. It changes whenever the kernel may have forgotten the threads. */
extern unsigned int __code_tag_epoch;

/* Connects if need be. Returns the epoch in which the kernel watches @thread, or 0. */
unsigned int __code_tag_watch(struct code_tag_thread *thread);
void __code_tag_forked(void);

#pragma GCC visibility pop

/* Returns 0 or a negative error, and leaves errno alone. */
static inline long tell_kernel(unsigned int command, struct code_tag_thread *thread)
{
	int fd = __atomic_load_n(&__code_tag_fd, __ATOMIC_RELAXED);
	long result;
#ifdef __x86_64__
	/* libc's wrapper and the saving of errno would add a third to our part of a pair. */
	asm volatile("syscall"
		     : "=a" (result)
		     : "0" (SYS_ioctl), "D" (fd), "S" (command), "d" (thread)
		     : "rcx", "r11", "memory");
#else
	int saved = errno;

	result = ioctl(fd, command, thread) ? -errno : 0;
	errno = saved;
#endif
	return result;
}

#endif
