// SPDX-License-Identifier: GPL-2.0
/* __assign_str() takes only the field. */
#include <linux/stringify.h>
#include <trace/stages/stage6_event_callback.h>

extern char probe[sizeof(__stringify(__assign_str(field)))];
