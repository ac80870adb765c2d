// SPDX-License-Identifier: GPL-2.0
/* Usage: loader PLUGIN...  It lacks the library, and runs each in a thread that outlives it. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>

static void *use(void *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*plugged)(void);

	if (!plugin)
		errx(1, "%s", dlerror());
	*(void **)&plugged = dlsym(plugin, "plugged");
	plugged();
	dlclose(plugin);
	if (dlopen(path, RTLD_NOW | RTLD_NOLOAD))
		errx(1, "the plugin stayed");
	if (!dlopen("libcodetag.so.1", RTLD_NOW | RTLD_NOLOAD))
		errx(1, "the library left");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 1; i < argc; i++) {
		if (pthread_create(&thread, NULL, use, argv[i]))
			errx(1, "no thread");
		pthread_join(thread, NULL);
	}
	return 0;
}
