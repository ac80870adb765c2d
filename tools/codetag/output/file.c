// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/file.h"

static char *temporary, *destination;

static void remove_and_die(int signal_number)
{
	unlink(temporary);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void remove_on_signals(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (signal(signals[i], remove_and_die) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat st;

	return path && !stat(path, &st) && st.st_dev == other->st_dev && st.st_ino == other->st_ino;
}

static bool is_an_input(const struct options *opts, const struct stat *st)
{
	for (size_t i = 0; i < opts->inputs.count; i++)
		if (is_same_file(opts->inputs.words[i], st))
			return true;
	return is_same_file(opts->operands[0], st) || is_same_file(opts->operands[1], st);
}

static FILE *open_temporary(const char *path, mode_t mode)
{
	int fd;

	/* A symbolic link stays one. The suffix hides the file from a *.prom glob. */
	destination = realpath(path, NULL) ?: must(strdup(path));
	if (asprintf(&temporary, "%s.XXXXXX", destination) < 0)
		must(NULL);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return NULL;
	remove_on_signals();
	fchmod(fd, mode);
	return must(fdopen(fd, "w"));
}

static int fail_to_write(const struct options *opts)
{
	return fail("cannot write %s: %s; check the directory, its permissions and its free space",
		    opts->out == stdout ? "standard output" : opts->output, strerror(errno));
}

int output_open(struct options *opts)
{
	mode_t mask = umask(0);
	struct stat st;

	umask(mask);
	if (!opts->output || streq(opts->output, "-") || streq(opts->output, "/dev/stdout"))
		return 0;
	if (stat(opts->output, &st))
		st.st_mode = S_IFREG | (0666 & ~mask);
	else if (S_ISREG(st.st_mode) && is_an_input(opts, &st))
		return fail("%s is also an input; give --output another name", opts->output);
	if (S_ISREG(st.st_mode))
		opts->out = open_temporary(opts->output, st.st_mode & 0777);
	else
		opts->out = fopen(opts->output, "we");
	return opts->out ? 0 : fail_to_write(opts);
}

int output_close(struct options *opts, int status)
{
	if (status >= 0 &&
	    (fflush(opts->out) || ferror(opts->out) ||
	     (temporary && (fsync(fileno(opts->out)) || rename(temporary, destination)))))
		status = fail_to_write(opts);
	if (status < 0 && temporary)
		unlink(temporary);
	if (opts->out != stdout)
		fclose(opts->out);
	return status;
}
