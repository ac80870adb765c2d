/* SPDX-License-Identifier: GPL-2.0 */
/* What a tag needs of <linux/codetag.h>, for kernels before 6.10. It is searched last. */
#ifndef _LINUX_CODETAG_H
#define _LINUX_CODETAG_H

#include <linux/types.h>

struct codetag {
	unsigned int flags;
	unsigned int lineno;
	const char *modname;
	const char *function;
	const char *filename;
} __aligned(8);

#define CT_MODULE_NAME	KBUILD_MODNAME

#endif /* _LINUX_CODETAG_H */
