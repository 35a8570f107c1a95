/* Allocating device memory and managed memory, and pinning host memory. */
#include "sim.h"

static CUresult allocate(CUdeviceptr *address, size_t size, enum kind kind)
{
	struct range range = {
		.kind = kind,
		.base = space_find_room(size),
		.size = size,
		.context = current_context(),
		.device = current_context()->device,
		.lead = space_lead(size),
		.accessible = true,
	};

	if (!size)
		return CUDA_ERROR_INVALID_VALUE;
	if (!range.base || !(range.store = store_create(range.device, range.lead + size)))
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (kind == MANAGED && mmap((void *)(range.base - range.lead), range.store->size, PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_FIXED, range.store->fd, PAGE) == MAP_FAILED)
		die("cannot map managed memory");
	*address = range_add(range)->base;
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
	ENTER(A_CONTEXT);
	return allocate(address, size, ALLOCATED);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
	ENTER(A_CONTEXT);
	return flags == CU_MEM_ATTACH_GLOBAL ? allocate(address, size, MANAGED) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
	ENTER(A_CONTEXT);
	struct range *range = range_at(address);

	if (!range || range->base != address || (range->kind != ALLOCATED && range->kind != MANAGED))
		return CUDA_ERROR_INVALID_VALUE;
	if (range->kind == MANAGED && mmap((void *)(address - range->lead), range->store->size, PROT_NONE,
					   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		die("cannot unmap managed memory");
	range_remove(range, __func__);
	return CUDA_SUCCESS;
}

CUresult cuMemHostRegister_v2(void *address, size_t size, unsigned flags)
{
	ENTER(A_CONTEXT);
	CUdeviceptr base = (CUdeviceptr)address;

	/* msync fails if a page is not mapped. */
	if (!size || (flags & ~CU_MEMHOSTREGISTER_PORTABLE) || space_holds(base) ||
	    msync((void *)(base - base % PAGE), base % PAGE + size, MS_ASYNC))
		return CUDA_ERROR_INVALID_VALUE;
	if (range_overlapping(base, size))
		return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
	range_add((struct range){ .kind = PINNED, .base = base, .size = size, .context = current_context(),
				  .device = current_context()->device, .accessible = true });
	return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *address)
{
	ENTER(A_CONTEXT);
	struct range *range = range_at((CUdeviceptr)address);

	if (!range || range->kind != PINNED)
		return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
	if (range->base != (CUdeviceptr)address)
		return CUDA_ERROR_INVALID_VALUE;
	range_remove(range, __func__);
	return CUDA_SUCCESS;
}
