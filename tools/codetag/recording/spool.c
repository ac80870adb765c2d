// SPDX-License-Identifier: GPL-2.0
#include "recording/spool.h"

#define INHERITED_BYTES (SPOOL_BYTES / 4)

void spooled_put(struct strbuf *out, const struct spooled *snapshot)
{
	const char *text = snapshot->text.data, *rest = strchr(text, '\n') + 1;

	strbuf_add(out, text, rest - text);
	strbuf_puts(out, strbuf_text(&snapshot->inherited));
	strbuf_puts(out, rest);
}

void spooled_free(struct spooled *snapshot)
{
	strbuf_release(&snapshot->text);
	strbuf_release(&snapshot->outliers);
	strbuf_release(&snapshot->inherited);
	free(snapshot);
}

static size_t size_of(const struct spooled *snapshot)
{
	return sizeof(*snapshot) + snapshot->text.len + snapshot->outliers.len +
	       snapshot->inherited.len;
}

static struct spooled *take_first(struct spool *spool)
{
	struct spooled *snapshot = spool->first;

	spool->first = snapshot->next;
	spool->bytes -= size_of(snapshot);
	return snapshot;
}

static void put_first(struct spool *spool, struct spooled *snapshot)
{
	snapshot->next = spool->first;
	if (!spool->first)
		spool->last = snapshot;
	spool->first = snapshot;
	spool->bytes += size_of(snapshot);
}

/* @snapshot came just before those that wait, so the first of them tells of it. */
static void drop(struct spool *spool, struct spooled *snapshot)
{
	u64 *nr_missed = spool->first ? &spool->first->note.missed : &spool->nr_missed;

	*nr_missed += snapshot->note.missed + 1;
	if (spool->first)
		spool->first->note.first |= snapshot->note.first;
	spooled_free(snapshot);
}

/* Forgets the older half, up to the start of an outlier. */
static void halve(struct strbuf *outliers)
{
	const char *start = outliers->data + outliers->len / 2;

	do {
		start = strchr(start, '\n') + 1;
	} while (*start && !after_prefix(after_prefix(start, "peak_") ?: start, "outlier "));
	outliers->len -= start - outliers->data;
	memmove(outliers->data, start, outliers->len + 1);
}

/* Rows are totals, so with its outliers handed on, this costs only resolution in time. */
static void drop_oldest(struct spool *spool)
{
	struct spooled *oldest = take_first(spool), *heir = take_first(spool);

	strbuf_puts(&oldest->inherited, strbuf_text(&oldest->outliers));
	strbuf_puts(&oldest->inherited, strbuf_text(&heir->inherited));
	strbuf_release(&heir->inherited);
	heir->inherited = oldest->inherited;
	oldest->inherited = (struct strbuf){};
	if (heir->inherited.len > INHERITED_BYTES)
		halve(&heir->inherited);
	put_first(spool, heir);
	drop(spool, oldest);
}

/* Lets go of the lock meanwhile. Returns whether to go on with the next. */
static bool store_first(struct spool *spool)
{
	struct spooled *snapshot = take_first(spool);
	enum stored result;

	pthread_mutex_unlock(&spool->lock);
	result = spool->store(spool->context, snapshot);
	pthread_mutex_lock(&spool->lock);
	if (result == STORED) {
		spool->nr_stored++;
		spooled_free(snapshot);
		return true;
	}
	free(spool->failure);
	spool->failure = must(strdup(failure()));
	spool->broken = result == STORE_BROKEN;
	if (result == STORE_REFUSED)
		drop(spool, snapshot);
	else
		put_first(spool, snapshot);
	return result == STORE_REFUSED;
}

static void *drain(void *context)
{
	struct spool *spool = context;

	pthread_mutex_lock(&spool->lock);
	while (!spool->broken && (spool->has_news || !spool->ending)) {
		if (!spool->has_news) {
			pthread_cond_wait(&spool->more, &spool->lock);
			continue;
		}
		spool->has_news = false;
		while (spool->first && store_first(spool))
			;
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

int spool_start(struct spool *spool)
{
	int error;

	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->more, NULL);
	error = pthread_create(&spool->thread, NULL, drain, spool);
	return error ? fail("cannot start a thread: %s" CURE("check the limit on processes"),
			    strerror(error)) : 0;
}

int spool_add(struct spool *spool, struct spooled *snapshot)
{
	int ret;

	pthread_mutex_lock(&spool->lock);
	snapshot->note.missed = spool->nr_missed;
	spool->nr_missed = 0;
	*(spool->first ? &spool->last->next : &spool->first) = snapshot;
	spool->last = snapshot;
	spool->bytes += size_of(snapshot);
	while (spool->bytes > SPOOL_BYTES && spool->first->next)
		drop_oldest(spool);
	spool->has_news = true;
	ret = spool->broken ? fail("%s", spool->failure) : 0;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->more);
	return ret;
}

int spool_finish(struct spool *spool)
{
	int ret;

	pthread_mutex_lock(&spool->lock);
	spool->ending = true;
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->more);
	pthread_join(spool->thread, NULL);
	while (spool->first)
		drop(spool, take_first(spool));
	ret = spool->failure && (spool->broken || !spool->nr_stored) ?
	      fail("%s", spool->failure) : 0;
	free(spool->failure);
	return ret;
}
