// SPDX-License-Identifier: GPL-2.0
#include "proc/absent-code.h"
#include "proc/kallsyms.h"
#include "proc/live.h"
#include "util/lines.h"

bool selector_reaches_a_row(const struct selector *selector, const struct snapshot *snap)
{
	for (size_t i = 0; i < snap->nr_sites; i++)
		if (selector_matches(selector, &snap->sites[i]->at))
			return true;
	for (size_t i = 0; i < snap->nr_rows; i++)
		if ((selector->values[SELECT_KIND] || kind_has_file(snap->rows[i]->at.kind)) &&
		    selector_matches(selector, &snap->rows[i]->at))
			return true;
	return false;
}

/* Not by kallsyms, which the service's sandbox hides. */
bool module_is_absent(const char *dir, const char *glob)
{
	const struct selector selector = { .values[SELECT_MODULE] = glob };
	struct callsite at = { .kind = "call" };
	struct lines lines;
	int ret;

	if (lines_open_in(&lines, dir, "../modules"))
		return false;
	while ((ret = lines_next(&lines)) > 0) {
		*strchrnul(lines.text, ' ') = '\0';
		at.module = lines.text;
		if (selector_matches(&selector, &at))
			break;
	}
	lines_close(&lines);
	return !ret;
}

static bool function_is_absent(const char *dir, const char *glob)
{
	struct functions found = {};
	bool absent = !functions_find(&found, dir, glob) && !found.count;

	functions_release(&found);
	return absent;
}

/*
 * The kernel counts a kind without sites as reached, since any func or module
 * may yet turn up in its rows. One that the kernel does not have cannot.
 */
bool selector_names_absent_code(const char *dir, struct selector *selector)
{
	const char *func = selector->values[SELECT_FUNC];
	const char *module = selector->values[SELECT_MODULE];
	struct snapshot snap = {};
	bool absent;

	/* In a stack, the two may be different frames. */
	absent = (func || module) && !selector_compile(selector) &&
		 !live_read(dir, TABLE_FILES | BIT(PROC_SITES), &snap, NULL) &&
		 !selector_reaches_a_row(selector, &snap) &&
		 ((module && module_is_absent(dir, module)) ||
		  (func && function_is_absent(dir, func)));
	snapshot_release(&snap);
	return absent;
}
