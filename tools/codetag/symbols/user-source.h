/* SPDX-License-Identifier: GPL-2.0 */
/* One function at an address of a program, and the line in it. */
#ifndef CODETAG_USER_SOURCE_H
#define CODETAG_USER_SOURCE_H

struct user_source {
	const char *func, *file;	/* escaped; NULL if not known */
	int line;
};

#endif
