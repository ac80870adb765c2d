// SPDX-License-Identifier: GPL-2.0
#include "forms.h"

void more(void)
{
	in_header();
}
