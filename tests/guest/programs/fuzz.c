// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: fuzz SECONDS SEED
 *
 * Passes the kernel all that a program can, as several users, while root places a probe in this
 * program and reads its stacks. The module may come and go meanwhile. Prints how many requests,
 * placements and stacks the kernel took or gave, and fails on an error that the ABI lacks.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <linux/codetag_request.h>

#define CHILDREN	3
#define FIRST_USER	60000
#define PAGE		4096

#define pick(...)	({								\
	const __u64 __choices[] = { __VA_ARGS__ };					\
	__choices[random() % (sizeof(__choices) / sizeof(*__choices))];			\
})

static struct {
	atomic_long requests, placements, stacks;
} *done;
static char program[PAGE];

static __u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static __u64 any(void)
{
	return (__u64)random() << 33 ^ (__u64)random() << 2 ^ random();
}

static __u64 any_time(void)
{
	__u64 now = now_ns();

	return pick(now, now, now - random() % 1000, now - random() % 30000000, now + random(),
		    0, 1, -1, 1ULL << 63, any());
}

/* @page ends where the mapping does. */
static __u64 any_text(char *page)
{
	size_t len = pick(0, 1, 5, 126, 127, 128, 129, PAGE / 2), at = PAGE - len - random() % 2;

	for (size_t i = at; i < PAGE; i++)
		page[i] = i < at + len ? pick('a', '/', '.', ' ', '\n', '\\', 0xff) : 0;
	return pick((__u64)page + at, (__u64)page + at, (__u64)"fixed.c", (__u64)"fixed.c",
		    (__u64)"fixed.c", (__u64)"fixed.c", (__u64)"../.", 0, any());
}

static bool call(int fd, unsigned long command, void *arg)
{
	if (!ioctl(fd, command, arg))
		return true;
	if (!memchr((char []){ EBADF, ENOTTY, ENODATA, EFAULT, EINVAL, ENOMEM, ENOENT, ESTALE },
		    errno, 8))
		err(1, "ioctl %#lx", command);
	return false;
}

/* What the probe is for. */
static __attribute__((noipa)) void probed(int depth)
{
	if (depth)
		probed(depth - 1);
	else
		usleep(pick(0, 100, 3000));
	asm volatile("");
}

static void *pass_anything(void *unused)
{
	char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	struct code_tag_thread *shared = (void *)pages;
	int fd = open(CODE_TAG_REQUEST_FILE, O_RDONLY);

	mprotect(pages + 2 * PAGE, PAGE, PROT_NONE);
	for (int i = 0; i < 100; i++) {
		*shared = (struct code_tag_thread){
			.start = any_time(),
			.row = pick(shared->row, shared->row, 0, any()),
			.open = any_time(),
			.label = any_text(pages + PAGE),
			.file = any_text(pages + PAGE),
			.func = any_text(pages + PAGE),
			.name = any_text(pages + PAGE),
			.line = pick(1, 2, 3, random() % 500, 0, any()),
			.reserved = !(random() % 20),
		};
		if (random() % 8)
			done->requests += call(fd, CODE_TAG_FINISH, shared);
		else
			call(fd, pick(CODE_TAG_WATCH, CODE_TAG_FINISH, CODE_TAG_PLACE),
			     (void *)pick((__u64)shared, (__u64)shared, (__u64)pages + 2 * PAGE - 9,
					  0, any()));
		if (!(random() % 16))
			probed(pick(0, 1, 12));
	}
	/* The kernel goes on looking at it. */
	munmap(pages, 3 * PAGE);
	probed(0);
	close(fd);
	return unused;
}

static void be_a_user(void)
{
	pthread_t thread;

	if (random() % 4 && setuid(FIRST_USER + random() % 4))
		err(1, "setuid");
	if (!(random() % 4))
		unshare(CLONE_NEWUSER);
	pthread_create(&thread, NULL, pass_anything, NULL);
	pass_anything(NULL);
	if (random() % 2)
		pthread_join(thread, NULL);
	if (!(random() % 4))
		execl("/bin/true", "true", NULL);
	_exit(0);
}

static int find_offset(struct dl_phdr_info *self, size_t size, void *offset)
{
	__u64 address = (__u64)probed - self->dlpi_addr;
	typeof(self->dlpi_phdr) part;

	for (part = self->dlpi_phdr; part < self->dlpi_phdr + self->dlpi_phnum; part++)
		if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
			*(__u64 *)offset = address - part->p_vaddr + part->p_offset;
	return size;
}

/* The offset is always right, or beyond the file: root can crash any program. */
static void place(bool right)
{
	int control = open("/proc/latency/control", O_WRONLY), fd = open(program, O_RDONLY);
	struct code_tag_place places[2] = { };
	char name[sizeof(program) + 8];
	struct stat file;
	__u64 offset;

	dl_iterate_phdr(find_offset, &offset);
	fstat(fd, &file);
	snprintf(name, sizeof(name), "%s:probed", program);
	for (int i = 0; i < 2; i++) {
		places[i].offset = pick(offset, offset, offset, file.st_size, -1);
		places[i].role = pick(CODE_TAG_CALL, CODE_TAG_CALL, random() % 6);
	}
	if (right)
		places[0] = (struct code_tag_place){ offset, .role = CODE_TAG_CALL };
	done->placements += call(control, CODE_TAG_PLACE, &(struct code_tag_placement){
		.probe = right ? (__u64)name : pick((__u64)name, (__u64)name, (__u64)"/x:y", any()),
		.places = right || random() % 4 ? (__u64)places : 0,
		.size = file.st_size + !(right || random() % 8),
		.mtime_ns = file.st_mtim.tv_sec * 1000000000ULL + file.st_mtim.tv_nsec,
		.fd = right ? fd : pick(fd, fd, fd, control, -1),
		.count = right ? 1 : pick(1, 1, 2, 0, -1),
	});
	close(fd);
	close(control);
}

static void read_stack(pid_t pid)
{
	int fd = open("/proc/latency/user_stacks", O_RDWR);
	char text[256];

	if (random() % 4)
		dprintf(fd, "pid %d", pid);
	else
		dprintf(fd, "id %llu", any());
	done->stacks += read(fd, text, sizeof(text)) == sizeof(text);
	close(fd);
}

static pid_t start_child(void)
{
	unsigned int seed = random();
	pid_t pid = fork();

	if (pid < 0 && errno != ENOMEM)
		err(1, "fork");
	if (pid)
		return pid < 0 ? 0 : pid;
	srandom(seed);
	be_a_user();
	return 0;
}

static bool has_ended(pid_t pid, int options)
{
	int status = 0;

	if (pid && !waitpid(pid, &status, options))
		return false;
	if (status && status != SIGKILL)
		errx(1, "a child ended with status %#x", status);
	return true;
}

int main(int argc, char **argv)
{
	pid_t children[CHILDREN] = { };
	__u64 end, round = 0;

	if (argc != 3 || !realpath(argv[0], program))
		errx(2, "usage: fuzz SECONDS SEED");
	done = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	srandom(atoi(argv[2]));
	for (end = now_ns() + atof(argv[1]) * 1e9; now_ns() < end; usleep(2000)) {
		pid_t *child = &children[random() % CHILDREN];

		if (has_ended(*child, WNOHANG))
			*child = start_child();
		else if (!(random() % 50))
			kill(*child, SIGKILL);
		read_stack(*child);
		place(!(round++ % 4));
	}
	for (int i = 0; i < CHILDREN; i++)
		has_ended(children[i], 0);
	printf("%ld %ld %ld\n", done->requests, done->placements, done->stacks);
	return 0;
}
