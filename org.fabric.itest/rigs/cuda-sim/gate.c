/* What every call goes through: the lock, the state that it needs, and injected errors. */
#include "sim.h"

#include <pthread.h>
#include <stdarg.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t configured = PTHREAD_ONCE_INIT;

CUresult gate_enter(const char *function, enum need need)
{
	CUresult injected;

	pthread_once(&configured, config_load);
	pthread_mutex_lock(&lock);
	if (!function)
		return CUDA_SUCCESS;
	if ((injected = faults_note(function)))
		return injected;
	if (config.stub)
		return CUDA_ERROR_STUB_LIBRARY;
	if (need >= INITIALIZED && !initialized)
		return CUDA_ERROR_NOT_INITIALIZED;
	return need >= A_CONTEXT && !current_context() ? CUDA_ERROR_INVALID_CONTEXT : capture_admit(function);
}

void gate_leave(const CUresult *refusal)
{
	pthread_mutex_unlock(&lock);
}

/* Where the real driver's behaviour is undefined, no test may pass by luck. */
void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("cuda-sim: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	abort();
}

void *zeroed(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		die("the host is out of memory");
	return memory;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAMED(error) { error, #error }
	static const struct {
		CUresult error;
		const char *name;
	} names[] = {
		NAMED(CUDA_SUCCESS),
		NAMED(CUDA_ERROR_INVALID_VALUE),
		NAMED(CUDA_ERROR_OUT_OF_MEMORY),
		NAMED(CUDA_ERROR_NOT_INITIALIZED),
		NAMED(CUDA_ERROR_STUB_LIBRARY),
		NAMED(CUDA_ERROR_NO_DEVICE),
		NAMED(CUDA_ERROR_INVALID_DEVICE),
		NAMED(CUDA_ERROR_INVALID_CONTEXT),
		NAMED(CUDA_ERROR_MAP_FAILED),
		NAMED(CUDA_ERROR_ALREADY_MAPPED),
		NAMED(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED),
		NAMED(CUDA_ERROR_INVALID_HANDLE),
		NAMED(CUDA_ERROR_NOT_FOUND),
		NAMED(CUDA_ERROR_NOT_READY),
		NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
		NAMED(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED),
		NAMED(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED),
		NAMED(CUDA_ERROR_NOT_SUPPORTED),
		NAMED(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH),
		NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
		NAMED(CUDA_ERROR_UNKNOWN),
	};

	ENTER(NOTHING);
	*name = NULL;
	for (size_t i = 0; i < COUNT(names); i++)
		if (names[i].error == error)
			*name = names[i].name;
	return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
