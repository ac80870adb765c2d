// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <seccomp.h>

#include "symbols/user-stacks.h"

void syscall_name(struct strbuf *out, u64 abi, u64 number)
{
	char *name = NULL;

	/* To libseccomp, 0 is this machine's architecture, and negative numbers are its own. */
	if (abi && abi <= UINT_MAX && number <= INT_MAX)
		name = seccomp_syscall_resolve_num_arch(abi, (int)number);
	if (name)
		strbuf_puts(out, name);
	else
		strbuf_printf(out, "%llu", number);
	free(name);
}
