// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "input/live.h"
#include "input/rules.h"
#include "util/guard.h"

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

int rules_write(const char *dir, const char *commands)
{
	int fd = live_open(dir, "control", O_WRONLY | O_APPEND), error;

	if (fd < 0)
		return -1;
	error = write(fd, commands, strlen(commands)) < 0 ? errno : 0;
	close(fd);
	return error ? explain_refusal(dir, error) : 0;
}

/*
 * "forget" drops all rules with the same selectors, so ours need selectors that
 * nobody else has. "kind slee[p1234]", with our pid, matches only sleep. Two
 * tools then hold a rule each, and the kind stays on until both have ended.
 */
static int hold_rule(const char *dir, const char *kind, bool split_by_task)
{
	struct strbuf selector = {}, rule = {};
	int stem = (int)strlen(kind) - 1, ret;

	strbuf_printf(&selector, "kind %.*s[%s%d]", stem, kind, kind + stem, getpid());
	strbuf_printf(&rule, "%s on\n", selector.data);
	if (split_by_task)
		strbuf_printf(&rule, "%s split task\n", selector.data);
	strbuf_puts(&selector, " forget\n");
	ret = guard_add(rules_write, dir, selector.data) ?: rules_write(dir, rule.data);
	strbuf_release(&selector);
	strbuf_release(&rule);
	return ret;
}

static bool may_write(const char *dir)
{
	int fd = live_open(dir, "control", O_WRONLY | O_APPEND);
	bool allowed = fd >= 0 && write(fd, "\n", 1) == 1;

	if (fd >= 0)
		close(fd);
	return allowed;
}

/* Returns 1 if the kind is as wanted already. */
static int check_settings(const char *dir, const char *kind, bool split_by_task)
{
	struct snapshot snap = {};
	int ret = live_read(dir, BIT(PROC_SITES), &snap, NULL);

	for (size_t i = 0; !ret && i < snap.nr_sites; i++) {
		const struct row *site = snap.sites[i];

		if (site->at.file || !streq(site->at.kind, kind))
			continue;
		if (split_by_task && site->split && !streq(site->split, "task"))
			ret = fail("%s is split by %s, and those parts would be lost"
				   CURE("first run codetag split off kind %s"),
				   kind, site->split, kind);
		else
			ret = site->state && (!split_by_task || site->split);
	}
	snapshot_release(&snap);
	return ret;
}

int rules_borrow(const char *dir, const char *kind, bool split_by_task)
{
	bool writable = may_write(dir);
	int ready = 0;

	if (split_by_task || !writable)
		ready = check_settings(dir, kind, split_by_task);
	if (ready < 0)
		return -1;
	/* A reader with only CAP_PERFMON can use what is on. */
	if (!writable)
		return ready ? 0 : fail("no permission to turn %s on"
					CURE("run as root or with CAP_SYS_ADMIN"),
					kind);
	return hold_rule(dir, kind, split_by_task);
}

int rules_borrow_enabled(const struct options *opts)
{
	for (size_t i = 0; i < opts->enable.count; i++) {
		struct selector selector = { .values[SELECT_KIND] = opts->enable.words[i] };

		if (selector_compile(&selector))
			return -1;
		for (const char *const *kind = kind_names; *kind; kind++)
			if (kind_matches(opts->enable.words[i], *kind) &&
			    rules_borrow(opts->proc, *kind, false))
				return -1;
	}
	return 0;
}
