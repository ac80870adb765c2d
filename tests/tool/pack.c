// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: pack DIR <RECORDING
 * Writes a recording of version 1 as "codetag record --dir" would have, without the waiting.
 */
#include "recording/archive.h"
#include "recording/pack.h"
#include "recording/recording.h"

static void append(const char *dir, const struct strbuf *text, u64 unix_ns)
{
	static struct packer packer;
	static struct strbuf block;
	static FILE *file;
	static u64 day;

	if (!file || day != unix_ns / NSEC_PER_DAY) {
		struct archive archive = {};

		day = unix_ns / NSEC_PER_DAY;
		if (file)
			fclose(file);
		file = must(fopen(archive_path(&archive, dir, day, 1), "w"));
		archive_release(&archive);
		packer_release(&packer);
	}
	packer_add(&packer, text->data, unix_ns, &block);
	fwrite(block.data, 1, block.len, file);
}

int main(int argc, char **argv)
{
	struct recording_writer writer = {
		.packed = true, .note.interval_ns = 10 * NSEC_PER_SEC
	};
	struct snapshot snap = {};
	struct parser parser = { .snap = &snap };
	struct lines lines;

	if (argc != 2 || lines_open(&lines, "-"))
		return EXIT_ERROR;
	while (lines_next(&lines) > 0) {
		if (streq(lines.text, "snapshot")) {
			recording_begin(&writer);
			snapshot_release(&snap);
			parser = (struct parser){ .snap = &snap };
		} else if (after_prefix(lines.text, "end ")) {
			recording_end(&writer, &(struct snapshot){});
			append(argv[1], &writer.text, snapshot_unix_ns(&snap, snap.now_ns));
		} else if (!parse_line(&parser, &lines)) {
			recording_add(&writer, &lines);
		}
	}
	lines_close(&lines);
	snapshot_release(&snap);
	strbuf_release(&writer.text);
	return 0;
}
