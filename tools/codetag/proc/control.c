// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "model/selector.h"
#include "proc/control.h"
#include "proc/live.h"
#include "util/units.h"

int control_next(struct lines *lines, struct listed_rule *rule)
{
	char *comment, *rest, *word;
	int ret;

	do {
		ret = lines_next(lines);
	} while (ret > 0 && *lines->text == '#');
	if (ret <= 0)
		return ret;
	if (!is_plain_text(lines->text, lines->len))
		return fail("%s:%llu: a byte is not printable ASCII", lines->name, lines->number);
	*rule = (struct listed_rule){ .command = lines->text, .nr_sites = U64_MAX };
	comment = strstr(lines->text, " # ");
	if (!comment)
		return 1;
	*comment = '\0';
	comment += strlen(" # ");
	rule->is_for_later = streq(or_empty(strrchr(rule->command, ' ')), " later");
	scan_u64(comment, &rule->nr_sites);
	for (; (word = strtok_r(comment, " ", &rest)); comment = NULL) {
		rule->held_pid = after_prefix(word, "held_pid:") ?: rule->held_pid;
		rule->held_comm = after_prefix(word, "held_comm:") ?: rule->held_comm;
	}
	return 1;
}

bool control_has_rule(const char *dir,
		      bool (*matches)(const struct listed_rule *rule, const void *context),
		      const void *context)
{
	struct listed_rule rule;
	struct lines lines;
	bool found = false;

	if (live_open_lines(&lines, dir, "control"))
		return false;
	while (!found && control_next(&lines, &rule) > 0)
		found = matches(&rule, context);
	lines_close(&lines);
	return found;
}

char *control_cut_command(char **line)
{
	char *command = *line, *end = command, *next;

	if (!command)
		return NULL;
	for (; *end && !strchr(";#\r\n", *end); end++)
		if (strchr("'\"", *end) && (end == command || is_blank(end[-1])))
			end = strchr(end + 1, *end) ?: end;
	next = *end == '#' ? strchrnul(end, '\r') : end;
	*line = *next ? next + 1 : NULL;
	*end = '\0';
	return command;
}

static int explain_refusal(const char *dir, int error)
{
	struct snapshot status = {};

	if (error == EPERM || error == EACCES)
		return fail("no permission to write %s/control; run as root or with CAP_SYS_ADMIN",
			    dir);
	if (error == E2BIG)
		return fail("the command is over the kernel's limit of 4096 bytes"
			    CURE("use shorter selectors"));
	if (error == EINVAL && !live_read(dir, BIT(PROC_STATUS), &status, NULL) &&
	    status.last_error)
		set_failure("the kernel refused: %s", status.last_error);
	else
		set_failure("cannot write %s/control: %s; see last_error in %s/status", dir,
			    strerror(error), dir);
	snapshot_release(&status);
	return -1;
}

int control_open(const char *dir)
{
	return live_open(dir, "control", O_WRONLY | O_APPEND);
}

int control_write_to(int fd, const char *dir, const char *commands)
{
	return write(fd, commands, strlen(commands)) < 0 ? explain_refusal(dir, errno) : 0;
}

int control_write_probe(int fd, const char *dir, const char *action, const char *name, bool later)
{
	struct strbuf command = {};
	int ret;

	control_word(&command, action);
	control_word(&command, name);
	if (later)
		control_word(&command, "later");
	command.data[command.len - 1] = '\n';
	ret = control_write_to(fd, dir, command.data);
	strbuf_release(&command);
	return ret;
}

int control_write(const char *dir, const char *commands)
{
	int fd = control_open(dir), ret;

	if (fd < 0)
		return -1;
	ret = control_write_to(fd, dir, commands);
	close(fd);
	return ret;
}

int control_hold(const char *dir)
{
	struct snapshot status = {};
	int fd = live_read(dir, BIT(PROC_STATUS), &status, NULL);

	/* The first release has no "build" there. */
	if (!fd && !status.build)
		fd = fail("this kernel's latency statistics are too old to hold rules"
			  CURE("update the module latency_stats and load it again, or the kernel"));
	snapshot_release(&status);
	fd = fd ?: control_open(dir);
	if (fd >= 0 && control_write_to(fd, dir, "hold\n")) {
		close(fd);
		return -1;
	}
	return fd;
}

bool control_is_writable(const char *dir)
{
	return !control_write(dir, "\n");
}
