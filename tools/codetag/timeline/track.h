/* SPDX-License-Identifier: GPL-2.0 */
/* What each moment of a task or a CPU went to, without gaps, from its start to its end. */
#ifndef CODETAG_TRACK_H
#define CODETAG_TRACK_H

#include "explain/path.h"

/* It begins where the one before it ends. */
struct piece {
	u64 end_ns;
	struct path path;
};

/* Set @start_ns and zero the rest. */
struct track {
	u64 start_ns;
	struct piece *pieces;
	size_t count, capacity;
};

/* Times in rising order. */
struct cuts {
	u64 *times;
	size_t count;
};

void track_grow(struct track *track);
/* The first piece that ends after @time_ns, or the count. */
size_t track_find(const struct track *track, u64 time_ns);
/* The same, after splitting any piece that has @time_ns inside it. */
size_t track_split(struct track *track, u64 time_ns);
/*
 * Merges the pieces with equal paths, which puts them out of order. What each
 * path has had between any two of the times in @cuts and @own stays exact.
 */
void track_sum(struct track *track, const struct cuts *cuts, const struct cuts *own);
void track_release(struct track *track);

static inline u64 track_begin(const struct track *track, size_t index)
{
	return index ? track->pieces[index - 1].end_ns : track->start_ns;
}

static inline u64 track_end(const struct track *track)
{
	return track_begin(track, track->count);
}

/* The piece is for the caller to fill in. */
static inline struct piece *track_append(struct track *track)
{
	if (track->count == track->capacity)
		track_grow(track);
	return &track->pieces[track->count++];
}

/*
 * Gives the time from the end of @track up to @end_ns, if there is any, to @path. Inlined, a
 * path that has just been made goes straight to its place.
 */
static __always_inline void track_add(struct track *track, u64 end_ns, const struct path *path)
{
	struct piece *piece = track->count ? &track->pieces[track->count - 1] : NULL;

	if (end_ns <= (piece ? piece->end_ns : track->start_ns))
		return;
	if (!piece || !path_equals(&piece->path, path)) {
		piece = track_append(track);
		piece->path = *path;
	}
	piece->end_ns = end_ns;
}

#endif
