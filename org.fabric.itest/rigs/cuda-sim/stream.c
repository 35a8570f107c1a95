/*
 * Streams.  A copy lands as late as it may: when its stream is awaited, or
 * polled for the second time.  Until then its source is not read either.
 */
#include "sim.h"

#include <time.h>

static LIST_HEAD(, CUstream_st) streams;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static bool is_default(CUstream stream)
{
	return stream == stream->context->default_stream;
}

static void land_first(CUstream stream)
{
	struct copy *copy = STAILQ_FIRST(&stream->copies);
	CUresult error = (copy->from ? faults_note("landing") : CUDA_SUCCESS) ?: copy_land(copy);

	stream->error = stream->error ?: error;
	STAILQ_REMOVE_HEAD(&stream->copies, link);
	free(copy->staged);
	free(copy);
}

static void land_all(CUstream stream)
{
	while (!STAILQ_EMPTY(&stream->copies))
		land_first(stream);
}

static CUresult take_error(CUstream stream)
{
	CUresult error = stream->error;

	stream->error = CUDA_SUCCESS;
	return error;
}

CUstream stream_open(CUcontext context, bool blocking)
{
	CUstream stream = zeroed(sizeof *stream);

	stream->context = context;
	stream->blocking = blocking;
	STAILQ_INIT(&stream->copies);
	LIST_INSERT_HEAD(&streams, stream, link);
	return stream;
}

/* Returns the stream, or null if it belongs to another context than the current one. */
CUstream stream_find(CUstream handle)
{
	CUstream stream;

	if (!handle)
		return current_context()->default_stream;
	LIST_FOREACH(stream, &streams, link)
		if (stream == handle)
			return stream->context == current_context() ? stream : NULL;
	die("stream %p does not exist, or has been destroyed", (void *)handle);
}

void stream_add(CUstream stream, struct copy contents)
{
	struct copy *copy = zeroed(sizeof *copy);
	CUstream other;

	LIST_FOREACH(other, &streams, link)
		if (other->context == stream->context && other->blocking && stream->blocking &&
		    is_default(other) != is_default(stream))
			land_all(other);
	*copy = contents;
	copy->due_ns = config.lag_us ? now_ns() + config.lag_us * 1000ull : 0;
	STAILQ_INSERT_TAIL(&stream->copies, copy, link);
}

CUresult stream_drain(CUstream stream)
{
	land_all(stream);
	return take_error(stream);
}

void streams_require_unused(CUdeviceptr base, size_t size, const char *function)
{
	struct copy *copy;
	CUstream stream;

	LIST_FOREACH(stream, &streams, link) {
		/* A program may free what a blocking copy has used, so the driver must wait for those. */
		if (is_default(stream))
			land_all(stream);
		STAILQ_FOREACH(copy, &stream->copies, link)
			if ((copy->to < base + size && base < copy->to + copy->length) ||
			    (copy->from && copy->from < base + size && base < copy->from + copy->length))
				die("%s of memory that a pending copy uses", function);
	}
}

long streams_count(void)
{
	CUstream stream;
	long count = 0;

	LIST_FOREACH(stream, &streams, link)
		count += !is_default(stream);
	return count;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
	ENTER(A_CONTEXT);
	if (flags & ~CU_STREAM_NON_BLOCKING)
		return CUDA_ERROR_INVALID_VALUE;
	*stream = stream_open(current_context(), !flags);
	return CUDA_SUCCESS;
}

/* The real call returns at once and the copies go on, with nothing left by which to learn of their end. */
CUresult cuStreamDestroy_v2(CUstream stream)
{
	ENTER(A_CONTEXT);
	if (!stream || !stream_find(stream))
		return CUDA_ERROR_INVALID_HANDLE;
	if (!STAILQ_EMPTY(&stream->copies))
		die("%s of a stream with a pending copy", __func__);
	LIST_REMOVE(stream, link);
	free(stream);
	return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle)
{
	ENTER(A_CONTEXT);
	CUstream stream = stream_find(handle);
	struct copy *copy;

	if (!stream)
		return CUDA_ERROR_INVALID_HANDLE;
	while ((copy = STAILQ_FIRST(&stream->copies)) && copy->polled && (!copy->due_ns || now_ns() >= copy->due_ns))
		land_first(stream);
	STAILQ_FOREACH(copy, &stream->copies, link)
		copy->polled = true;
	return STAILQ_EMPTY(&stream->copies) ? take_error(stream) : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream handle)
{
	ENTER(A_CONTEXT);
	CUstream stream = stream_find(handle);

	return stream ? stream_drain(stream) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuCtxSynchronize(void)
{
	ENTER(A_CONTEXT);
	CUresult first = CUDA_SUCCESS, error;
	CUstream stream;

	LIST_FOREACH(stream, &streams, link)
		if (stream->context == current_context() && (error = stream_drain(stream)) && !first)
			first = error;
	return first;
}
