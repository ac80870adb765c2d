/* SPDX-License-Identifier: GPL-2.0 */
/* Which kinds are on only for as long as some process holds its rules. */
#ifndef CODETAG_HOLDERS_H
#define CODETAG_HOLDERS_H

#include "model/snapshot.h"

/* Adds the holders of the kernel in @dir to @snap. */
int holders_read(struct snapshot *snap, const char *dir);

#endif
