// SPDX-License-Identifier: GPL-2.0
#include "timeline/track.h"

static struct piece *insert(struct track *track, size_t index)
{
	if (track->count == track->capacity) {
		track->capacity = 2 * track->count + 4;
		track->pieces = must(reallocarray(track->pieces, track->capacity,
						  sizeof(struct piece)));
	}
	memmove(&track->pieces[index + 1], &track->pieces[index],
		(track->count++ - index) * sizeof(struct piece));
	return &track->pieces[index];
}

void track_add(struct track *track, u64 end_ns, const struct path *path)
{
	size_t count = track->count;

	if (end_ns <= track_end(track))
		return;
	if (count && !path_compare(&track->pieces[count - 1].path, path))
		track->pieces[count - 1].end_ns = end_ns;
	else
		*insert(track, count) = (struct piece){ end_ns, *path };
}

size_t track_find(const struct track *track, u64 time_ns)
{
	if (time_ns >= track_end(track))
		return track->count;
	return count_below(track->pieces, track->count, sizeof(struct piece), time_ns + 1);
}

size_t track_split(struct track *track, u64 time_ns)
{
	size_t index = track_find(track, time_ns);

	if (index == track->count || time_ns <= track_begin(track, index))
		return index;
	insert(track, index)->end_ns = time_ns;
	return index + 1;
}

static bool has_cut(const struct cuts *cuts, u64 from_ns, u64 before_ns)
{
	size_t first = count_below(cuts->times, cuts->count, sizeof(u64), from_ns);

	return first < cuts->count && cuts->times[first] < before_ns;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return path_compare(&a->path, &b->path);
}

/* The @count pieces of @run hold their lengths in place of their ends. */
static void add_sorted(struct track *summed, struct piece *run, size_t count)
{
	sort(run, count, sizeof(*run), compare_pieces);
	for (size_t i = 0; i < count; i++)
		track_add(summed, track_end(summed) + run[i].end_ns, &run[i].path);
}

/* A piece with a cut in it stays where it is, and nothing moves past it. */
void track_sum(struct track *track, const struct cuts *cuts, const struct cuts *own)
{
	struct track summed = { .start_ns = track->start_ns };
	u64 begin_ns = track->start_ns;
	size_t first = 0;

	if (track->count < 2)
		return;
	for (size_t i = 0; i < track->count; i++) {
		struct piece *piece = &track->pieces[i];
		u64 end_ns = piece->end_ns;

		if (has_cut(cuts, begin_ns, end_ns) || has_cut(own, begin_ns, end_ns)) {
			add_sorted(&summed, &track->pieces[first], i - first);
			track_add(&summed, end_ns, &piece->path);
			first = i + 1;
		}
		piece->end_ns -= begin_ns;
		begin_ns = end_ns;
	}
	add_sorted(&summed, &track->pieces[first], track->count - first);
	track_release(track);
	*track = summed;
}

void track_release(struct track *track)
{
	free(track->pieces);
	*track = (struct track){};
}
