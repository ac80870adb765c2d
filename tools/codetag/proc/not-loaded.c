// SPDX-License-Identifier: GPL-2.0
/* What to do about a kernel without /proc/latency. */
#include <glob.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "proc/live.h"

#define MODPROBE "modprobe latency_stats"
#define BUILD_IN "boot a kernel with CONFIG_CODETAG_TIME_STATS=y"
#define ENROL "if Secure Boot rejects its key, run mokutil --import /var/lib/dkms/mok.pub " \
	      "and enrol it at the next boot"

static bool kernel_has(const char *release, const char *pattern)
{
	glob_t found;

	if (glob(filename_of("/lib/modules/%s/%s", release, pattern).text, 0, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

/* As in packaging/dkms/install-module. */
static bool module_is_for(const struct utsname *kernel)
{
	return (streq(kernel->machine, "x86_64") || streq(kernel->machine, "aarch64")) &&
	       strverscmp(kernel->release, "6.1") >= 0;
}

const char *how_to_load(bool look)
{
	bool has_package = access("/usr/lib/codetag-dkms", F_OK) == 0;
	static struct strbuf text;
	struct utsname kernel;
	const char *release = kernel.release;

	uname(&kernel);
	strbuf_reset(&text);
	/* A container or a confined service does not see the kernel's modules. */
	if (!look || !kernel_has(release, "*"))
		strbuf_printf(&text,
			      "run %s (if it is not found, install codetag-dkms and linux-headers-%s; %s), or %s",
			      MODPROBE, release, ENROL, BUILD_IN);
	else if (kernel_has(release, "updates/dkms/latency_stats.ko*"))
		strbuf_printf(&text, "run %s (%s)", MODPROBE, ENROL);
	else if (!module_is_for(&kernel))
		strbuf_printf(&text,
			      "the module is for Linux 6.1 and later on amd64 and arm64, and this is %s on %s: boot one of those, or %s",
			      release, kernel.machine, BUILD_IN);
	else if (!kernel_has(release, "build/include"))
		strbuf_printf(&text,
			      "the module needs this kernel's headers: run apt-get install linux-headers-%s%s, and then %s",
			      release, has_package ? "" : " codetag-dkms", MODPROBE);
	else if (!has_package)
		strbuf_printf(&text, "install codetag-dkms, and then run %s", MODPROBE);
	else
		strbuf_printf(&text,
			      "the module is not built for Linux %s: run dpkg-reconfigure codetag-dkms, and then %s",
			      release, MODPROBE);
	return strbuf_text(&text);
}
