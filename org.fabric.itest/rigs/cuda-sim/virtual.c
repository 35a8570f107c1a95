/* Memory that is mapped piece by piece into reserved addresses, as PyTorch's expandable segments and NCCL's are. */
#include "sim.h"

static bool is_granular(size_t size)
{
	return size && size % LARGE_PAGE == 0;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
			     unsigned long long flags)
{
	ENTER(INITIALIZED);
	if (!is_granular(size) || alignment > LARGE_PAGE || flags)
		return CUDA_ERROR_INVALID_VALUE;
	if (!(*address = space_find_room(size)))
		return CUDA_ERROR_OUT_OF_MEMORY;
	range_add((struct range){ .kind = RESERVED, .base = *address, .size = size });
	return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
	ENTER(INITIALIZED);
	struct range *range = reservation_at(address);

	if (!range || range->base != address || range->size != size || range_overlapping(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	range_remove(range, __func__);
	return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties,
		     unsigned long long flags)
{
	ENTER(INITIALIZED);
	if (!is_granular(size) || flags || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
	    properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
		return CUDA_ERROR_INVALID_VALUE;
	if ((unsigned)properties->location.id >= config.devices)
		return CUDA_ERROR_INVALID_DEVICE;
	*handle = (uintptr_t)store_create(properties->location.id, size);
	return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
	ENTER(INITIALIZED);
	store_release((struct store *)handle);
	return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
		  unsigned long long flags)
{
	ENTER(INITIALIZED);
	struct range *reservation = reservation_at(address);
	struct store *store = (struct store *)handle;
	CUdevice device = 0;

	if (!reservation || reservation != reservation_at(address + size - 1) || !is_granular(address) ||
	    size != store->size || offset || flags || range_overlapping(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	while (config.visible[device] != store->header->installed_device)
		device++;
	store->users++;
	range_add((struct range){ .kind = MAPPED, .base = address, .size = size, .device = device, .store = store });
	return CUDA_SUCCESS;
}

/* Returns whether whole mappings cover a range. */
static bool is_tiled(CUdeviceptr address, size_t size)
{
	CUdeviceptr end = address + size;
	struct range *range;

	while (address < end && (range = range_at(address)) && range->kind == MAPPED && range->base == address)
		address += range->size;
	return size && address == end;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count)
{
	ENTER(INITIALIZED);
	if (!count || !is_tiled(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	for (CUdeviceptr at = address; at < address + size; at += range_at(at)->size)
		range_at(at)->accessible = access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
	return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
	ENTER(INITIALIZED);
	struct range *range;

	if (!is_tiled(address, size))
		return CUDA_ERROR_INVALID_VALUE;
	while ((range = range_overlapping(address, size)))
		range_remove(range, __func__);
	return CUDA_SUCCESS;
}
