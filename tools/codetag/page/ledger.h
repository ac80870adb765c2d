/* SPDX-License-Identifier: GPL-2.0 */
/* The worst services and incidents, summed by culprit, as JSON for the HTML page. */
#ifndef CODETAG_PAGE_LEDGER_H
#define CODETAG_PAGE_LEDGER_H

#include "explain/holdups.h"
#include "output/to-json.h"

struct page_ledger {
	/* Set by the caller, who zeroes the rest. */
	const struct options *opts;
	const struct reasons *reasons;
	struct holdups holdups;

	struct map places;	/* numbers for the callsites of the causes, by callsite_key() */
	struct arena arena;
	struct strbuf text;
};

/* After holdups_finish(): gives @object the member "ledger". */
void page_ledger_put(struct page_ledger *ledger, struct json_object *object);
/* After that: gives the @object of a row the member "place", if a cause has its callsite. */
void page_ledger_put_place(struct page_ledger *ledger, struct json_object *object,
			   const struct callsite *at);
void page_ledger_release(struct page_ledger *ledger);

#endif
