/* Sharing device memory: with other processes by IPC handles, and with a network device by descriptors. */
#include "sim.h"

/* The seal is in the last bytes, so that a handle which was cut short or shifted on its way is refused. */
struct handle {
	uint64_t nonce, base, size;
	int32_t process, fd;
	char unused[24];
	uint64_t seal;
};

_Static_assert(sizeof(struct handle) == sizeof(CUipcMemHandle), "a handle fills its 64 bytes");

static uint64_t seal_of(const struct handle *handle)
{
	uint64_t seal = 1;

	for (size_t i = 0; i < offsetof(struct handle, seal); i++)
		seal = seal * 1099511628211ull + ((const unsigned char *)handle)[i];
	return seal;
}

/* As in the real driver, an address inside an allocation gives the handle of its base, without a warning. */
CUresult cuIpcGetMemHandle(CUipcMemHandle *result, CUdeviceptr address)
{
	ENTER(A_CONTEXT);
	const struct range *range = range_at(address);
	struct handle handle;

	if (!config.ipc)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!range || range->kind != ALLOCATED)
		return CUDA_ERROR_INVALID_VALUE;
	if (range->context != current_context())
		return CUDA_ERROR_INVALID_CONTEXT;
	handle = (struct handle){
		.nonce = range->store->header->nonce, .base = range->base, .size = range->size,
		.process = getpid(), .fd = range->store->fd,
	};
	handle.seal = seal_of(&handle);
	memcpy(result, &handle, sizeof handle);
	return CUDA_SUCCESS;
}

static struct range *opened_here(uint64_t nonce)
{
	struct range *range;

	TAILQ_FOREACH(range, &ranges, link)
		if (range->kind == IMPORTED && range->context == current_context() &&
		    range->store->header->nonce == nonce)
			return range;
	return NULL;
}

/* Returns whether a handle is still open for what the same process had at these addresses before. */
static bool hides_an_older_one(const struct handle *handle)
{
	struct range *range;

	TAILQ_FOREACH(range, &ranges, link)
		if (range->kind == IMPORTED && range->exporter == handle->process && range->store->header->freed &&
		    handle->base < range->exporter_base + range->size &&
		    range->exporter_base < handle->base + handle->size)
			return true;
	return false;
}

/* Finds this process's ordinal for the device that holds a store, if the current device can reach that. */
static CUresult find_device(const struct store *store, CUdevice *device)
{
	for (*device = 0; (unsigned)*device < config.devices; ++*device)
		if (config.visible[*device] == store->header->installed_device)
			return *device == current_context()->device || config.peer_access ?
				CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
	return CUDA_ERROR_INVALID_VALUE;
}

static CUresult import(const struct handle *handle, CUdeviceptr *address)
{
	struct range range = {
		.kind = IMPORTED,
		.base = space_find_room(handle->size),
		.size = handle->size,
		.context = current_context(),
		.store = store_open(handle->process, handle->fd, handle->nonce),
		.lead = space_lead(handle->size),
		.opens = 1,
		.exporter = handle->process,
		.exporter_base = handle->base,
		.accessible = true,
	};
	CUresult error;

	if (!range.store)
		return CUDA_ERROR_INVALID_HANDLE;
	if ((error = range.base ? find_device(range.store, &range.device) : CUDA_ERROR_MAP_FAILED))
		store_release(range.store);
	else
		*address = range_add(range)->base;
	return error;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle given, unsigned flags)
{
	ENTER(A_CONTEXT);
	struct handle handle;
	struct range *range;

	memcpy(&handle, &given, sizeof handle);
	if (!config.ipc)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS || handle.seal != seal_of(&handle))
		return CUDA_ERROR_INVALID_VALUE;
	if (handle.process == getpid())
		return CUDA_ERROR_INVALID_CONTEXT;
	if (!(range = opened_here(handle.nonce)))
		return hides_an_older_one(&handle) ? CUDA_ERROR_ALREADY_MAPPED : import(&handle, address);
	range->opens++;
	*address = range->base;
	return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
	ENTER(A_CONTEXT);
	struct range *range = range_at(address);

	if (!range || range->kind != IMPORTED || range->base != address)
		return CUDA_ERROR_INVALID_VALUE;
	if (range->context != current_context())
		return CUDA_ERROR_INVALID_CONTEXT;
	if (!--range->opens)
		range_remove(range, __func__);
	return CUDA_SUCCESS;
}

/* Returns a descriptor for whole pages of one allocation of this process, or -1. */
static int export_pages(CUdeviceptr address, size_t size)
{
	const struct range *range = range_overlapping(address, size);
	size_t offset;

	if (!size || address % PAGE || size % PAGE || !range || (range->kind != ALLOCATED && range->kind != MAPPED))
		return -1;
	offset = address - (range->base - range->lead);
	return offset < range->store->size && size <= range->store->size - offset ?
		store_export(range->store, offset) : -1;
}

/* The mapping through PCIe is refused, as it is on a machine whose GPUs have no other path to the processor. */
CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr address, size_t size, CUmemRangeHandleType type,
				       unsigned long long flags)
{
	ENTER(A_CONTEXT);
	int fd;

	if (!config.dmabuf || flags == CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (type != CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD || flags || (fd = export_pages(address, size)) < 0)
		return CUDA_ERROR_INVALID_VALUE;
	*(int *)handle = fd;
	return CUDA_SUCCESS;
}

int cudasim_peer_memory(uint64_t address, size_t length)
{
	LOCK();
	return config.peer_memory && !faults_note("peermem") ? export_pages(address, roundup(length, PAGE)) : -1;
}
