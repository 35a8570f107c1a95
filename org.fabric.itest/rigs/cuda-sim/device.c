/* Devices, their primary contexts, and each thread's stack of current contexts. */
#include "sim.h"

bool initialized;

static struct CUctx_st contexts[MAX_DEVICES];
static __thread CUcontext stack[16];
static __thread size_t depth;

static bool exists(CUdevice device)
{
	return (unsigned)device < config.devices;
}

CUcontext current_context(void)
{
	return depth ? stack[depth - 1] : NULL;
}

CUcontext primary_context(CUdevice device)
{
	return exists(device) && contexts[device].default_stream ? &contexts[device] : NULL;
}

CUresult cuInit(unsigned flags)
{
	ENTER(NOTHING);
	if (flags)
		return CUDA_ERROR_INVALID_VALUE;
	if (!config.devices)
		return CUDA_ERROR_NO_DEVICE;
	initialized = initialized || space_reserve();
	return initialized ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuDeviceGetCount(int *count)
{
	ENTER(INITIALIZED);
	*count = config.devices;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
	ENTER(INITIALIZED);
	if (!exists(ordinal))
		return CUDA_ERROR_INVALID_DEVICE;
	*device = ordinal;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
	ENTER(INITIALIZED);
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	memcpy(uuid->bytes, "cuda-sim device", sizeof uuid->bytes);
	uuid->bytes[sizeof uuid->bytes - 1] = config.visible[device];
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	ENTER(INITIALIZED);
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	if (attribute != CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED)
		return CUDA_ERROR_INVALID_VALUE;
	*value = config.dmabuf;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	ENTER(INITIALIZED);
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	*context = &contexts[device];
	if (!primary_context(device))
		contexts[device] = (struct CUctx_st){ device, CU_CTX_MAP_HOST, stream_open(*context, true) };
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
	ENTER(INITIALIZED);
	if (depth == COUNT(stack))
		die("a thread keeps pushing contexts without popping them");
	for (CUdevice device = 0; context && exists(device); device++) {
		if (context == primary_context(device)) {
			stack[depth++] = context;
			return CUDA_SUCCESS;
		}
	}
	return context ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
	ENTER(A_CONTEXT);
	if (context)
		*context = current_context();
	depth--;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
	ENTER(INITIALIZED);
	*context = current_context();
	return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned *flags)
{
	ENTER(A_CONTEXT);
	*flags = current_context()->flags;
	return CUDA_SUCCESS;
}

/* CU_CTX_MAP_HOST is always on, and is not among the flags that the manual lets a caller set. */
CUresult cuCtxSetFlags(unsigned flags)
{
	ENTER(A_CONTEXT);
	if (flags & (~CU_CTX_FLAGS_MASK | CU_CTX_MAP_HOST))
		return CUDA_ERROR_INVALID_VALUE;
	current_context()->flags = flags | CU_CTX_MAP_HOST;
	return CUDA_SUCCESS;
}
