// SPDX-License-Identifier: GPL-2.0
/*
 * A program to probe. Each line of its input is a letter and a number, and is answered with
 * its BUILD once it has been carried out.
 */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

#define WHOLE __attribute((noipa))
#define SEMAPHORE __attribute((section(".probes")))
#define MARK(name) do { if (shop_##name##_semaphore) STAP_PROBE(shop, name); } while (0)

SEMAPHORE unsigned short shop_query__start_semaphore, shop_query__done_semaphore;

#if BUILD > 1
/* It moves all that follows. */
asm(".text; .fill 100, 1, 0xcc");
#endif

WHOLE int nap(int ms)
{
	return usleep(ms * 1000) + 1;
}

WHOLE int descend(int depth)
{
	return depth > 1 ? descend(depth - 1) * 3 % 7 : nap(1) * 5;
}

WHOLE int hand_on(int ms)
{
	return nap(ms + 1);
}

WHOLE int leave_by_libc(int ms)
{
	return usleep(ms * 1000);
}

WHOLE int leave_by_pointer(int (*next)(int ms))
{
	return next(1);
}

WHOLE __attribute((cold)) int complain(int number)
{
	return printf("%d is odd\n", number) + 1;
}

WHOLE int mostly_warm(int number)
{
	if (number < 0)
		return complain(number) * complain(-number);
	return number * 3;
}

WHOLE int choose(int number, int other)
{
	switch (number) {
	case 0: return other * 7;
	case 1: return other + 11;
	case 2: return other / 5;
	case 3: return other ^ 99;
	case 4: return other << 3;
	case 5: return complain(other) * 3;
	}
	return 0;
}

static __attribute((noinline)) int specialised(int ms, int factor)
{
	return nap(ms * factor) * nap(factor);
}

static inline __attribute((always_inline)) void query(int ms, int fails)
{
	MARK(query__start);
	nap(ms);
	if (!fails)
		MARK(query__done);
}

WHOLE void short_query(void)
{
	query(0, 0);
}

int main(void)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		int number = atoi(line + 1);

		if (*line == 'n')
			nap(number);
		else if (*line == 'd')
			descend(number);
		else if (*line == 'h')
			hand_on(number);
		else if (*line == 'l')
			leave_by_libc(number);
		else if (*line == 'p')
			specialised(number, 2);
		else if (*line == 's')
			short_query();
		else
			query(number, *line == 'f');
		printf("%d\n", BUILD);
		fflush(stdout);
	}
	return 0;
}
