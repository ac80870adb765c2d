// SPDX-License-Identifier: GPL-2.0
#include "timeline/track.h"

/* Nearly every search ends among so many of the last. */
#define RECENT_PIECES 8

static void resize(struct track *track, size_t capacity)
{
	track->capacity = capacity;
	track->pieces = must(reallocarray(track->pieces, capacity, sizeof(struct piece)));
}

void track_grow(struct track *track)
{
	resize(track, 2 * track->count + 4);
}

size_t track_find(const struct track *track, u64 time_ns)
{
	size_t index = track->count;

	for (int steps = 0; steps < RECENT_PIECES; steps++, index--)
		if (!index || track->pieces[index - 1].end_ns <= time_ns)
			return index;
	return count_below(track->pieces, index, sizeof(struct piece), time_ns + 1);
}

size_t track_split(struct track *track, u64 time_ns)
{
	size_t index = track_find(track, time_ns), count = track->count;

	if (index == count || time_ns <= track_begin(track, index))
		return index;
	track_append(track);
	memmove(&track->pieces[index + 1], &track->pieces[index],
		(count - index) * sizeof(struct piece));
	track->pieces[index].end_ns = time_ns;
	return index + 1;
}

static u64 cut_from(const struct cuts *cuts, u64 from_ns)
{
	size_t first = count_below(cuts->times, cuts->count, sizeof(u64), from_ns);

	return first < cuts->count ? cuts->times[first] : U64_MAX;
}

/*
 * A track that is being summed in place. Its pieces from @first on have no cut between them,
 * and hold their lengths in place of their ends.
 */
struct sums {
	struct track *track;
	size_t first;
	/* By hash: a piece's index plus 1. Those up to @first count as free. */
	unsigned int *slots;
	size_t mask;
};

static void add_to_sums(struct sums *sums, const struct path *path, u64 ns)
{
	struct track *track = sums->track;
	size_t i = path_hash(path) & sums->mask;

	for (; sums->slots[i] > sums->first; i = (i + 1) & sums->mask) {
		struct piece *sum = &track->pieces[sums->slots[i] - 1];

		if (path_equals(&sum->path, path)) {
			sum->end_ns += ns;
			return;
		}
	}
	/* It may be the same piece. */
	memmove(&track->pieces[track->count].path, path, sizeof(*path));
	track->pieces[track->count].end_ns = ns;
	sums->slots[i] = ++track->count;
}

static void close_sums(struct sums *sums)
{
	for (; sums->first < sums->track->count; sums->first++)
		sums->track->pieces[sums->first].end_ns += track_begin(sums->track, sums->first);
}

/* A piece with a cut in it stays where it is, and nothing moves past it. */
void track_sum(struct track *track, const struct cuts *cuts, const struct cuts *own)
{
	u64 begin_ns = track->start_ns, end_ns, cut_ns = 0;
	struct sums sums = { track, .mask = 1 };
	size_t count = track->count;

	if (count < 2)
		return;
	while (sums.mask < 2 * count)
		sums.mask = 2 * sums.mask + 1;
	sums.slots = zalloc((sums.mask + 1) * sizeof(*sums.slots));
	track->count = 0;
	for (const struct piece *piece = track->pieces; piece < track->pieces + count; piece++) {
		end_ns = piece->end_ns;
		if (cut_ns <= begin_ns)
			cut_ns = min_u64(cut_from(cuts, begin_ns), cut_from(own, begin_ns));
		if (cut_ns < end_ns) {
			close_sums(&sums);
			track_add(track, end_ns, &piece->path);
			sums.first = track->count;
		} else {
			add_to_sums(&sums, &piece->path, end_ns - begin_ns);
		}
		begin_ns = end_ns;
	}
	close_sums(&sums);
	free(sums.slots);
	/* A busy task would only grow into its room again. */
	if (track->capacity > 2 * count + 4)
		resize(track, count);
}

void track_release(struct track *track)
{
	free(track->pieces);
	*track = (struct track){};
}
