/* Copies and fills: which are accepted, when their calls return, and moving their bytes. */
#include "sim.h"

/* A range must lie in one allocation, in adjoining mappings, in one pinned range, or wholly in pageable memory. */
static bool is_valid(CUdeviceptr address, size_t length)
{
	const struct range *range = range_at(address), *next;

	if (!address || address + length < address)
		return false;
	if (!range)
		return !range_overlapping(address, length);
	while (range->accessible && address + length > range->base + range->size) {
		next = range_at(range->base + range->size);
		if (range->kind != MAPPED || !next || reservation_at(next->base) != reservation_at(address))
			return false;
		range = next;
	}
	return range->accessible;
}

static bool is_on_device(CUdeviceptr address)
{
	const struct range *range = range_at(address);

	return range && range->store;
}

/* Returns where the bytes of an address are, and cuts `length` to what lies there.  Null if their owner freed them. */
static char *locate(CUdeviceptr address, size_t *length)
{
	const struct range *range = range_at(address);

	/* Like the real driver, this takes every unknown address for the host's. */
	if (!range && space_holds(address))
		die("a copy uses %#llx, which is in no allocation", address);
	if (!range || !range->store)
		return (char *)address;
	*length = MIN(*length, range->base + range->size - address);
	return range->store->header->freed ? NULL : range->store->bytes + range->lead + (address - range->base);
}

/* Whole pages are zeroed by dropping them, so that a large allocation stays sparse. */
static void fill(char *to, unsigned char value, size_t length)
{
	size_t head = MIN(length, -(uintptr_t)to % PAGE), pages = (length - head) / PAGE * PAGE;

	if (value || madvise(to + head, pages, MADV_REMOVE))
		pages = 0;
	memset(to, value, head);
	memset(to + head + pages, value, length - head - pages);
}

CUresult copy_land(const struct copy *copy)
{
	for (size_t done = 0, length; (length = copy->length - done); done += length) {
		char *to = locate(copy->to + done, &length);
		char *from = copy->from ? locate(copy->from + done, &length) : NULL;

		if (!to || (copy->from && !from))
			return CUDA_ERROR_ILLEGAL_ADDRESS;
		if (from)
			memcpy(to, from, length);
		else
			fill(to, copy->value, length);
	}
	return CUDA_SUCCESS;
}

static CUresult start(struct copy copy, CUstream handle)
{
	CUstream stream = stream_find(handle);

	if (!stream)
		return CUDA_ERROR_INVALID_HANDLE;
	if (copy.length)
		stream_add(stream, copy);
	return CUDA_SUCCESS;
}

static CUresult check(CUdeviceptr to, CUdeviceptr from, size_t length)
{
	if (length && (!is_valid(to, length) || !is_valid(from, length)))
		return CUDA_ERROR_INVALID_VALUE;
	if (to < from + length && from < to + length)
		die("the source and the target of a copy overlap");
	return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t length, CUstream stream)
{
	ENTER(A_CONTEXT);
	return check(to, from, length) ?: start((struct copy){ .to = to, .from = from, .length = length }, stream);
}

static CUresult start_directed(CUdeviceptr to, bool to_device, CUdeviceptr from, bool from_device, size_t length,
			       CUstream stream)
{
	if (length && (is_on_device(to) != to_device || is_on_device(from) != from_device))
		return CUDA_ERROR_INVALID_VALUE;
	return check(to, from, length) ?: start((struct copy){ .to = to, .from = from, .length = length }, stream);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t length, CUstream stream)
{
	ENTER(A_CONTEXT);
	return start_directed(to, true, (CUdeviceptr)from, false, length, stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t length, CUstream stream)
{
	ENTER(A_CONTEXT);
	return start_directed((CUdeviceptr)to, false, from, true, length, stream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t length, CUstream stream)
{
	ENTER(A_CONTEXT);
	return start_directed(to, true, from, true, length, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t length, CUstream stream)
{
	ENTER(A_CONTEXT);
	if (length && (!is_on_device(to) || !is_valid(to, length)))
		return CUDA_ERROR_INVALID_VALUE;
	return start((struct copy){ .to = to, .value = value, .length = length }, stream);
}

/* The "synchronous" copy returns early if it goes to a device from pageable memory, or from a device. */
static bool returns_early(CUdeviceptr to, CUdeviceptr from)
{
	const struct range *source = range_at(from);

	if (!is_on_device(to) || range_at(to)->sync_memops || (current_context()->flags & CU_CTX_SYNC_MEMOPS))
		return false;
	return !source || (source->store && !source->sync_memops);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t length)
{
	ENTER(A_CONTEXT);
	struct copy copy = { .to = to, .from = from, .length = length };
	CUresult error = check(to, from, length);

	if (error || !length)
		return error;
	if (!returns_early(to, from))
		return start(copy, NULL) ?: stream_drain(current_context()->default_stream);
	if (!range_at(from)) {
		copy.staged = memcpy(zeroed(length), locate(from, &length), length);
		copy.from = (CUdeviceptr)copy.staged;
	}
	return start(copy, NULL);
}
