/* SPDX-License-Identifier: GPL-2.0 */
/* The records of the kernel's file "outliers". */
#ifndef CODETAG_OUTLIER_RECORDS_H
#define CODETAG_OUTLIER_RECORDS_H

#include "model/snapshot.h"

/* Returns 1 if @text is about the outlier in @latest, which may be a new one; else 0, or -1. */
int parse_outlier_record(struct snapshot *snap, struct outlier **latest, const char *text);

#endif
