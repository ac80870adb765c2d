/* SPDX-License-Identifier: GPL-2.0 */
/* Leaves a request by a C++ exception, and catches that. */
void throws(void);
