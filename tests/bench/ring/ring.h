/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of /proc/bench_ring. */
#ifndef BENCH_RING_H
#define BENCH_RING_H

#define RING_MAX_THREADS	20000
#define RING_MAX_STACKS		128

enum { RING_GIVE = 0x1000, RING_TAKE, RING_CONTEND, RING_BUSY_US };

#define RING_ARGUMENT(seat, stack)	((seat) | (stack) << 16)
#define RING_SEAT(argument)		((argument) & 0xffff)
#define RING_STACK(argument)		((argument) >> 16)

#endif
