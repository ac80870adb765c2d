/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The labels of the calling thread's last few requests, by stamp. */
#ifndef LABELS_H
#define LABELS_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Takes the place of any label but that of the request @open. */
void __code_tag_keep_label(uint64_t stamp, const char *text, uint64_t open);
/* Returns the label or NULL. It stays until its room is taken, which it now may be. */
const char *__code_tag_release_label(uint64_t stamp);

#pragma GCC visibility pop

#endif
