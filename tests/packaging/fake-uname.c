// SPDX-License-Identifier: GPL-2.0
/* Preloaded, this makes the running kernel seem to be the one that $RUNNING names. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
	int ret = syscall(SYS_uname, name);

	snprintf(name->release, sizeof(name->release), "%s", getenv("RUNNING"));
	return ret;
}
