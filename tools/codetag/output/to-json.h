/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots as JSON, for export and for the HTML page. */
#ifndef CODETAG_TO_JSON_H
#define CODETAG_TO_JSON_H

#include <json.h>

#include "input/source.h"
#include "output/view.h"

/* Numbers and text; a NULL @text adds nothing. */
void put_number(struct json_object *object, const char *key, u64 value);
void put_text(struct json_object *object, const char *key, const char *text);
/* These add an empty value and return it. With a NULL @key, @parent is an array. */
/* Adds the array "on", unless both are NULL. */
void put_on(struct json_object *object, const char *on, const char *disk);
struct json_object *put_array(struct json_object *parent, const char *key);
struct json_object *put_object(struct json_object *parent, const char *key);
/* The frames of @stack, or NULL, as strings; and under KEY_cut why there are no more. */
void put_user_stack(struct json_object *object, const char *key, const struct user_stack *stack);

/* Prints and frees @value. The text is safe inside an HTML script element too. */
void print_json(FILE *out, struct json_object *value);

/* Lets the page add to the whole (@row is NULL) and to each row. */
struct json_extender {
	void (*extend)(void *context, struct json_object *object, const struct row *row);
	void *context;
};

/* @extender may be NULL. */
void print_source_json(FILE *out, const struct source *source, const struct view *view,
		       const struct json_extender *extender);

#endif
