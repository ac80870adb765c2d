// SPDX-License-Identifier: GPL-2.0
#include "model/objects.h"
#include "output/disks.h"
#include "util/units.h"

void format_owner(struct strbuf *out, u64 pid, const char *comm, const char *cgroup)
{
	bool has_task = pid || comm_if_any(comm);

	if (has_task)
		strbuf_puts(out, comm);
	if (pid)
		strbuf_printf(out, " (pid %llu)", pid);
	if (cgroup)
		strbuf_printf(out, has_task ? " in %s" : "cgroup %s", cgroup);
	else if (!has_task)
		strbuf_puts(out, "no known owner");
}

void format_requests(struct strbuf *out, const struct pending *line)
{
	strbuf_printf(out, "%llu %s request%s on disk %s (%llu at the device), of ",
		      line->nr_requests, line->at.op ?: "other", plural(line->nr_requests),
		      callsite_disk(&line->at) ?: "?", line->nr_issued);
	format_owner(out, line->pid, line->comm, line->cgroup);
}

void format_stages(struct strbuf *out, const struct outlier *request)
{
	strbuf_printf(out, "queued for %s, and at the device for %s",
		      format_duration(request->queued_ns).text,
		      format_duration(request->device_ns).text);
}

void format_on(struct strbuf *out, const char *before, const char *on, const char *disk)
{
	if (on || disk)
		strbuf_puts(out, before);
	if (on)
		strbuf_printf(out, "%s%s", object_name(on), disk ? " on " : "");
	if (disk)
		strbuf_printf(out, "disk %s", disk);
}
