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

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool have_key;

static void make_key(void)
{
	have_key = !pthread_key_create(&key, free);
}

static struct label *thread_labels(void)
{
	return have_key ? pthread_getspecific(key) : NULL;
}

static struct label *make_labels(void)
{
	struct label *labels;
	int saved = errno;

	labels = have_key ? calloc(LABELS, sizeof(*labels)) : NULL;
	if (labels && pthread_setspecific(key, labels)) {
		free(labels);
		labels = NULL;
	}
	errno = saved;
	return labels;
}

static struct label *find(struct label *labels, uint64_t stamp)
{
	for (struct label *label = labels; label < labels + LABELS; label++)
		if (label->stamp == stamp)
			return label;
	return NULL;
}

static bool goes_before(const struct label *a, const struct label *b)
{
	return a->needed != b->needed ? b->needed : a->stamp < b->stamp;
}

static struct label *make_room(struct label *labels, uint64_t open)
{
	struct label *room = NULL;

	for (struct label *label = labels; label < labels + LABELS; label++)
		if ((!open || label->stamp != open) && (!room || goes_before(label, room)))
			room = label;
	return room;
}

void __code_tag_keep_label(uint64_t stamp, const char *text, uint64_t open)
{
	struct label *labels, *label;
	size_t length = strnlen(text, CODE_TAG_TEXT_SIZE - 1);

	pthread_once(&once, make_key);
	labels = thread_labels() ?: make_labels();
	if (!labels)
		return;
	label = find(labels, stamp) ?: make_room(labels, open);
	label->stamp = stamp;
	label->needed = true;
	memcpy(label->text, text, length);
	label->text[length] = '\0';
}

const char *__code_tag_release_label(uint64_t stamp)
{
	struct label *labels = thread_labels();
	struct label *label = labels ? find(labels, stamp) : NULL;

	if (!label)
		return NULL;
	label->needed = false;
	return label->text[0] ? label->text : NULL;
}
