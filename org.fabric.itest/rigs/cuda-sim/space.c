/*
 * The unified address space.  Device pointers lie in an arena without access
 * rights, so the CPU faults on them.  The lowest free address is always taken,
 * so an address that has been freed comes back at once.
 */
#include "sim.h"

/* A real driver packs small allocations into shared pages, so they start inside one. */
enum { SMALL = 1 << 20, SMALL_ALIGNMENT = 512 };

static const size_t ARENA_SIZE = 256ull << 30;

/* In the order of their addresses, with a reservation ahead of what is mapped in it. */
struct range_list ranges = TAILQ_HEAD_INITIALIZER(ranges);

static CUdeviceptr arena;

bool space_reserve(void)
{
	void *start = mmap(NULL, ARENA_SIZE + LARGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	arena = roundup((CUdeviceptr)start, LARGE_PAGE);
	return start != MAP_FAILED;
}

bool space_holds(CUdeviceptr address)
{
	return address - arena < ARENA_SIZE;
}

size_t space_lead(size_t size)
{
	return size < SMALL ? SMALL_ALIGNMENT : 0;
}

/* Returns the address for a new range, or 0. */
CUdeviceptr space_find_room(size_t size)
{
	size_t lead = space_lead(size), alignment = lead ? PAGE : LARGE_PAGE;
	CUdeviceptr start = arena;
	struct range *range;

	if (size > ARENA_SIZE)
		return 0;
	TAILQ_FOREACH(range, &ranges, link) {
		if (!space_holds(range->base))
			continue;
		if (start + lead + size <= range->base - range->lead)
			break;
		start = MAX(start, roundup(range->base + range->size, alignment));
	}
	return space_holds(start + lead + size - 1) ? start + lead : 0;
}

struct range *range_add(struct range contents)
{
	static uint64_t last_id;
	struct range *range = zeroed(sizeof *range), *next;

	*range = contents;
	range->id = ++last_id;
	TAILQ_FOREACH(next, &ranges, link) {
		if (next->base > range->base) {
			TAILQ_INSERT_BEFORE(next, range, link);
			return range;
		}
	}
	TAILQ_INSERT_TAIL(&ranges, range, link);
	return range;
}

void range_remove(struct range *range, const char *function)
{
	streams_require_unused(range->base, range->size, function);
	TAILQ_REMOVE(&ranges, range, link);
	if (range->store)
		store_release(range->store);
	free(range);
}

static struct range *find(CUdeviceptr base, size_t size, bool reserved)
{
	struct range *range;

	TAILQ_FOREACH(range, &ranges, link)
		if ((range->kind == RESERVED) == reserved && base < range->base + range->size &&
		    range->base < base + size)
			return range;
	return NULL;
}

struct range *range_overlapping(CUdeviceptr base, size_t size)
{
	return find(base, size, false);
}

struct range *range_at(CUdeviceptr address)
{
	return find(address, 1, false);
}

struct range *reservation_at(CUdeviceptr address)
{
	return find(address, 1, true);
}
