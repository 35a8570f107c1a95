/* What the driver knows of an address. */
#include "sim.h"

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
	ENTER(A_CONTEXT);
	const struct range *range = range_at(address);

	/* UCX has met drivers that do not answer for managed memory. */
	if (!range || range->kind == MANAGED)
		return CUDA_ERROR_NOT_FOUND;
	if (base)
		*base = range->base;
	if (size)
		*size = range->size;
	return CUDA_SUCCESS;
}

/* Each value is written at its own width and no wider.  The manual calls three of them "a boolean": one byte. */
static bool describe(const struct range *range, const struct range *outer, CUpointer_attribute attribute, void *value)
{
	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		*(CUcontext *)value = range->context;
		return true;
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		*(unsigned *)value = !range->id ? 0 : range->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
		return true;
	case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
		*(bool *)value = range->sync_memops;
		return true;
	case CU_POINTER_ATTRIBUTE_BUFFER_ID:
		*(unsigned long long *)value = range->id;
		return true;
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
		*(bool *)value = range->kind == MANAGED;
		return true;
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
		*(int *)value = range->device;
		return true;
	case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
		*(bool *)value = range->kind == ALLOCATED;
		return true;
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
		*(CUdeviceptr *)value = outer->base;
		return true;
	case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
		*(size_t *)value = outer->size;
		return true;
	case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
		*(void **)value = NULL;
		return true;
	default:
		return false;
	}
}

/* An address that the driver does not know is no error. */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address)
{
	static const struct range unknown = { .kind = RESERVED, .device = -2 };

	ENTER(INITIALIZED);
	const struct range *range = range_at(address) ?: &unknown;

	for (unsigned i = 0; i < count; i++)
		if (!describe(range, reservation_at(address) ?: range, attributes[i], values[i]))
			return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
	ENTER(A_CONTEXT);
	struct range *range = range_at(address);

	if (!range || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
		return CUDA_ERROR_INVALID_VALUE;
	if (range->kind == MAPPED)
		return CUDA_ERROR_NOT_SUPPORTED;
	range->sync_memops = *(const unsigned *)value;
	return stream_drain(range->context->default_stream);
}
