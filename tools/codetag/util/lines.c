// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "util/lines.h"

#define READ_SIZE (128 * 1024UL)
#define UTF8_BOM "\xef\xbb\xbf"

struct filename filename_of(const char *format, ...)
{
	struct filename name;
	va_list args;

	va_start(args, format);
	vsnprintf(name.text, sizeof(name.text), format, args);
	va_end(args);
	return name;
}

size_t read_start(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? 0 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	len = len > 0 ? len : 0;
	text[len] = '\0';
	return len;
}

void lines_init(struct lines *lines, int fd, const char *name)
{
	*lines = (struct lines){
		.fd = fd,
		.name = must(strdup(name)),
		.buffer = zalloc(1),
	};
}

int lines_open(struct lines *lines, const char *path)
{
	bool is_stdin = streq(path, "-");
	int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail("cannot open %s: %s; check its name and its permissions", path,
			    strerror(errno));
	lines_init(lines, fd, is_stdin ? "standard input" : path);
	return 0;
}

int lines_open_in(struct lines *lines, const char *folder, const char *name)
{
	return lines_open(lines, filename_of("%s/%s", folder, name).text);
}

static int refill(struct lines *lines)
{
	ssize_t got;

	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;
	if (lines->capacity < lines->end + READ_SIZE / 2) {
		lines->capacity = lines->end + READ_SIZE;
		lines->buffer = must(realloc(lines->buffer, lines->capacity + 1));
	}
	do {
		got = read(lines->fd, lines->buffer + lines->end, lines->capacity - lines->end);
	} while (got < 0 && errno == EINTR);
	if (got < 0)
		return fail("cannot read %s: %s; check that it is a readable file", lines->name,
			    strerror(errno));
	lines->end += got;
	lines->buffer[lines->end] = '\0';
	lines->at_end = !got;
	return 0;
}

static int next_raw_line(struct lines *lines)
{
	for (;;) {
		char *text = lines->buffer + lines->start;
		size_t held = lines->end - lines->start;
		char *newline = held ? memchr(text, '\n', held) : NULL;
		size_t len = newline ? (size_t)(newline - text) : held;

		if (len > LINE_LIMIT)
			return fail("%s: line %llu is over the limit of 1 MiB"
				    CURE("is this the right file?"),
				    lines->name, lines->number + 1);
		if (newline || (lines->at_end && held)) {
			lines->text = text;
			lines->len = len;
			lines->start += min_u64(len + 1, held);
			lines->number++;
			text[len] = '\0';
			return 1;
		}
		if (lines->at_end)
			return 0;
		if (refill(lines))
			return -1;
	}
}

static void trim(struct lines *lines)
{
	char *text = lines->text, *end = text + lines->len;

	/* Not only on line 1: files are joined with cat. */
	if (*text == UTF8_BOM[0] && after_prefix(text, UTF8_BOM))
		text += strlen(UTF8_BOM);
	while (is_blank(*text))
		text++;
	while (end > text && is_blank(end[-1]))
		end--;
	*end = '\0';
	lines->text = text;
	lines->len = end - text;
}

static bool is_utf16(const char *text)
{
	return after_prefix(text, "\xff\xfe") || after_prefix(text, "\xfe\xff");
}

/* A binary file is for the caller to name. */
static bool has_bare_cr(const struct lines *lines)
{
	return strlen(lines->text) == lines->len && strchr(lines->text, '\r');
}

int lines_next(struct lines *lines)
{
	int ret;

	while ((ret = next_raw_line(lines)) > 0) {
		if (lines->number == 1 && is_utf16(lines->text))
			return fail("%s is in UTF-16; convert it with iconv -f UTF-16 -t UTF-8",
				    lines->name);
		trim(lines);
		if (lines->number == 1 && has_bare_cr(lines))
			return fail("%s ends its lines with CR alone"
				    CURE("convert it with tr '\\r' '\\n'"), lines->name);
		if (lines->len)
			break;
	}
	return ret;
}

int lines_hold(struct lines *lines, size_t count)
{
	while (lines->end - lines->start < count && !lines->at_end)
		if (refill(lines))
			return -1;
	return 0;
}

off_t lines_tell(const struct lines *lines)
{
	off_t offset = lseek(lines->fd, 0, SEEK_CUR);

	return offset < 0 ? -1 : offset - (off_t)(lines->end - lines->start);
}

void lines_seek(struct lines *lines, off_t offset)
{
	lseek(lines->fd, offset, SEEK_SET);
	lines->start = lines->end;
	lines->at_end = false;
}

void lines_close(struct lines *lines)
{
	close(lines->fd);
	free(lines->buffer);
	free(lines->name);
}
