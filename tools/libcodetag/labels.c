// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Labels are on the heap, because dlopen() has little room for initial-exec variables. */
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <linux/codetag_request.h>

#include "labels.h"

#define LABELS	8

struct label {
	uint64_t stamp;
	bool needed;
	char text[CODE_TAG_TEXT_SIZE];
};

struct labels {
	uint64_t highest_stamp;
	unsigned int latest;
	struct label ring[LABELS];
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool have_key;

static void make_key(void)
{
	__atomic_store_n(&have_key, !pthread_key_create(&key, free), __ATOMIC_RELEASE);
}

static struct labels *thread_labels(void)
{
	return __atomic_load_n(&have_key, __ATOMIC_ACQUIRE) ? pthread_getspecific(key) : NULL;
}

static struct labels *make_labels(void)
{
	struct labels *labels;
	int saved = errno;

	pthread_once(&once, make_key);
	labels = have_key ? calloc(1, sizeof(*labels)) : NULL;
	if (labels && pthread_setspecific(key, labels)) {
		free(labels);
		labels = NULL;
	}
	errno = saved;
	return labels;
}

static struct label *find(struct labels *labels, uint64_t stamp)
{
	if (stamp > labels->highest_stamp)
		return NULL;
	for (unsigned int back = 0; back < LABELS; back++) {
		struct label *label = &labels->ring[(labels->latest - back) % LABELS];

		if (label->stamp == stamp)
			return label;
	}
	return NULL;
}

/* Takes the next one that is not needed, or else the oldest. */
static struct label *make_room(struct labels *labels, uint64_t open)
{
	struct label *oldest = NULL;

	for (unsigned int i = 0; i < LABELS; i++) {
		struct label *label = &labels->ring[++labels->latest % LABELS];

		if (!label->needed)
			return label;
		if (label->stamp != open && (!oldest || label->stamp < oldest->stamp))
			oldest = label;
	}
	return oldest;
}

void __code_tag_keep_label(uint64_t stamp, const char *text, uint64_t open)
{
	struct labels *labels = thread_labels() ?: make_labels();
	struct label *label;

	if (!labels)
		return;
	label = find(labels, stamp) ?: make_room(labels, open);
	if (stamp > labels->highest_stamp)
		labels->highest_stamp = stamp;
	label->stamp = stamp;
	label->needed = true;
	/* The last byte stays 0. */
	memccpy(label->text, text, '\0', sizeof(label->text) - 1);
}

const char *__code_tag_release_label(uint64_t stamp)
{
	struct labels *labels = thread_labels();
	struct label *label = labels ? find(labels, stamp) : NULL;

	if (!label)
		return NULL;
	label->needed = false;
	return label->text;
}
