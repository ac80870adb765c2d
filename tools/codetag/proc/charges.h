/* SPDX-License-Identifier: GPL-2.0 */
/* The records that have a cause: those of "ledger", and the accounts in "outliers". */
#ifndef CODETAG_CHARGES_H
#define CODETAG_CHARGES_H

#include "model/snapshot.h"

/* Each takes the @text after the record's first word, and returns NULL after a failure. */
struct charge_site *parse_charge_site(struct arena *arena, const char *text);
struct ledger_entry *parse_ledger_entry(struct arena *arena, const char *text,
					enum ledger_type type);

/* These return 0 or -1. */
int parse_ledger_state(struct arena *arena, struct ledger *ledger, const char *text);
int parse_account_site(struct arena *arena, struct outlier *outlier, const char *text);
int parse_account(struct arena *arena, struct outlier *outlier, const char *text);

#endif
