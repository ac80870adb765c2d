// SPDX-License-Identifier: GPL-2.0
#include "model/cgroup.h"
#include "util/text.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

size_t cgroup_parent_len(const char *path, size_t len)
{
	const char *slash = len > 1 ? memrchr(path, '/', len) : NULL;

	return slash ? max_u64(slash - path, 1) : 0;
}

static bool ends_a_name(const char *rest)
{
	return rest && (!*rest || *rest == '/');
}

static bool is_within(const char *typed, const char *path)
{
	size_t len;

	if (ends_a_name(after_prefix(typed, CGROUP_MOUNT)))
		typed += strlen(CGROUP_MOUNT);
	if (!strchr(typed, '/')) {
		for (const char *name = path; (name = strchr(name, '/'));) {
			const char *rest = after_prefix(++name, typed);

			if (ends_a_name(rest) ||
			    ends_a_name(after_prefix(or_empty(rest), ".service")))
				return true;
		}
		return !*typed;
	}
	typed += strspn(typed, "/");
	for (len = strlen(typed); len && typed[len - 1] == '/';)
		len--;
	path += *path == '/';
	return !len || (!strncmp(path, typed, len) && ends_a_name(path + len));
}

/* The tool prints paths escaped, and takes them back either way. */
bool cgroup_matches(const char *typed, const char *path)
{
	struct strbuf raw = {};
	bool matches;

	if (!typed || is_within(typed, path))
		return true;
	if (!strchr(path, '\\'))
		return false;
	text_decode(&raw, path, DECODE_BYTES);
	matches = is_within(typed, strbuf_text(&raw));
	strbuf_release(&raw);
	return matches;
}
