/* Settings, read once from the environment. */
#include "sim.h"

#include <limits.h>

struct config config;

static unsigned number(const char *name, unsigned fallback, unsigned most)
{
	const char *text = getenv(name);
	unsigned long long value;
	char *end;

	if (!text || !*text)
		return fallback;
	value = strtoull(text, &end, 10);
	if (*end || value > most)
		die("%s: expected a number from 0 to %u", name, most);
	return value;
}

/* As in the real driver, the list ends before its first entry that names no device. */
static void choose_visible(const char *list)
{
	unsigned index;
	int used;

	while (!list && config.devices < config.installed) {
		config.visible[config.devices] = config.devices;
		config.devices++;
	}
	while (list && config.devices < MAX_DEVICES && sscanf(list, "%u%n", &index, &used) == 1 &&
	       index < config.installed) {
		config.visible[config.devices++] = index;
		list += used + (list[used] == ',');
	}
}

void config_load(void)
{
	const char *rules = getenv("CUDA_SIM_FAIL");

	config.installed = number("CUDA_SIM_DEVICES", 1, MAX_DEVICES);
	config.stub = number("CUDA_SIM_STUB", 0, 1);
	config.memory_mb = number("CUDA_SIM_MEMORY_MB", 80 << 10, UINT_MAX);
	config.lag_us = number("CUDA_SIM_LAG_US", 0, UINT_MAX);
	config.ipc = number("CUDA_SIM_IPC", 1, 1);
	config.peer_access = number("CUDA_SIM_PEER_ACCESS", 1, 1);
	config.dmabuf = number("CUDA_SIM_DMABUF", 1, 1);
	config.peer_memory = number("CUDA_SIM_PEERMEM", 0, 1);
	choose_visible(getenv("CUDA_VISIBLE_DEVICES"));
	if (rules && !faults_parse(rules))
		die("CUDA_SIM_FAIL: expected NAME=ERROR[:SKIP[:COUNT]],...");
}
