/* SPDX-License-Identifier: GPL-2.0 */
/* One try at a scene: its tasks, its rules, and the kernel's answer. */
#ifndef CODETAG_CHECK_TAKE_H
#define CODETAG_CHECK_TAKE_H

#include "check/scene.h"

/* Replaces @text with what the verdict rests on. */
enum verdict take_scene(const struct scene *scene, const char *dir, struct strbuf *text);

#endif
