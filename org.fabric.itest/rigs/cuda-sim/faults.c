/* The errors that a test injects, and the counts by which it sees what the driver was asked to do. */
#include "sim.h"

#include <limits.h>

enum { MAX_NAME = 48 };

static struct rule {
	char name[MAX_NAME];
	unsigned error;
	unsigned long skip, count;
} rules[16];
static size_t rule_count;

static struct tally {
	char name[MAX_NAME];
	long calls;
} tallies[64];

bool faults_parse(const char *text)
{
	for (rule_count = 0; *text; text += *text == ',') {
		struct rule rule = { .count = ULONG_MAX };
		int used = 0;

		if (rule_count == COUNT(rules) ||
		    sscanf(text, "%47[^=,]=%u%n:%lu%n:%lu%n", rule.name, &rule.error, &used, &rule.skip, &used,
			   &rule.count, &used) < 2)
			return false;
		rules[rule_count++] = rule;
		text += used;
	}
	return true;
}

static bool names(const char *plain, const char *function)
{
	size_t length = strcspn(function, "_");

	return strcspn(plain, "_") == length && !strncmp(plain, function, length);
}

static struct tally *tally_of(const char *name)
{
	struct tally *tally = tallies;

	while (tally < tallies + COUNT(tallies) - 1 && *tally->name && !names(tally->name, name))
		tally++;
	return tally;
}

CUresult faults_note(const char *name)
{
	struct tally *tally = tally_of(name);

	if (!tally->calls++)
		snprintf(tally->name, sizeof tally->name, "%s", name);
	for (struct rule *rule = rules; rule < rules + rule_count; rule++) {
		if (!names(rule->name, name) || !rule->count)
			continue;
		if (!rule->skip) {
			rule->count--;
			return rule->error;
		}
		rule->skip--;
	}
	return CUDA_SUCCESS;
}

int cudasim_fail(const char *text)
{
	LOCK();
	return faults_parse(text) ? 0 : -1;
}

long cudasim_calls(const char *name)
{
	LOCK();
	return tally_of(name)->calls;
}

static long count_ranges(enum kind kind)
{
	struct range *range;
	long count = 0;

	TAILQ_FOREACH(range, &ranges, link)
		count += range->kind == kind;
	return count;
}

long cudasim_live(const char *kind)
{
	LOCK();
	if (!strcmp(kind, "allocation"))
		return count_ranges(ALLOCATED) + count_ranges(MANAGED) + count_ranges(MAPPED);
	if (!strcmp(kind, "mapping"))
		return count_ranges(IMPORTED);
	if (!strcmp(kind, "pin"))
		return count_ranges(PINNED);
	if (!strcmp(kind, "stream"))
		return streams_count();
	die("cudasim_live: no kind %s", kind);
}
