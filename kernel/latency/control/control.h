/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_CONTROL_CONTROL_H
#define _LATENCY_CONTROL_CONTROL_H

#include "rule.h"

#define TSTAT_MAX_WRITE		4096
#define TSTAT_ERROR_SIZE	512

/**
 * struct tstat_writer - an open control file; all zeroes at first
 * @holder: set once "hold" has been written to it
 * @farewell: the write that drops its rules, made ahead since a close cannot fail
 */
struct tstat_writer {
	struct tstat_holder holder;
	struct tstat_write *farewell;
};

/* These four take no lock that a stalled writer could hold. */
int tstat_control_write(struct tstat_writer *writer, char *input, size_t len);
void tstat_control_close(struct tstat_writer *writer);
void tstat_last_error(char error[TSTAT_ERROR_SIZE]);
void tstat_count_rules(unsigned int *rules, unsigned int *probes);

int tstat_control_init(void);
void tstat_control_exit(void);

#endif /* _LATENCY_CONTROL_CONTROL_H */
