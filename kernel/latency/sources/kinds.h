/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LATENCY_SOURCES_KINDS_H
#define _LATENCY_SOURCES_KINDS_H

#include "../core/kind.h"

#define TSTAT_KIND(name)	extern struct tstat_kind tstat_##name##_kind
#include "list.h"
#undef TSTAT_KIND

#endif /* _LATENCY_SOURCES_KINDS_H */
