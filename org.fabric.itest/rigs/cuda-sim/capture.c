/* The capture of a graph, as far as it concerns other streams.  There is one at a time, and it records nothing. */
#include "sim.h"

static CUstream capturing;
static bool spoiled;
static __thread CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult capture_admit(const char *function)
{
	static const char *const forbidden[] = {
		"cuMemAlloc_v2", "cuMemFree_v2", "cuMemHostRegister_v2", "cuPointerSetAttribute", "cuStreamQuery",
		"cuStreamSynchronize",
	};

	for (size_t i = 0; capturing && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED && i < COUNT(forbidden); i++) {
		if (!strcmp(function, forbidden[i])) {
			spoiled = true;
			return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
		}
	}
	return CUDA_SUCCESS;
}

/* As in a real driver, it waits for no other call. */
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
	CUstreamCaptureMode before = thread_mode;

	thread_mode = *mode;
	*mode = before;
	return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
	ENTER(A_CONTEXT);
	if (capturing || !stream || mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
		return CUDA_ERROR_NOT_SUPPORTED;
	capturing = stream;
	spoiled = false;
	return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
	ENTER(A_CONTEXT);
	if (!stream || stream != capturing)
		return CUDA_ERROR_INVALID_VALUE;
	capturing = NULL;
	*graph = NULL;
	return spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}
