/*
 * Checks the emulator's model, one process a case.  On a real driver it runs
 * the cases that are not about the emulator alone, and so shows where the model
 * is wrong.
 */
#include "driver.h"
#include "hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition, 0))
#define GIVES(expected, call) \
	({ CUresult result = (call); result == (expected) ? (void)0 : fail(__LINE__, #call, result); })
#define OK(call) GIVES(CUDA_SUCCESS, call)
#define HOOK(name) ((typeof(name) *)dlsym(RTLD_DEFAULT, #name))
#define HOST(pointer) ((CUdeviceptr)(pointer))

enum { SMALL = 1000, LARGE = 2 << 20 };

static CUstream stream;

static _Noreturn void fail(int line, const char *what, int result)
{
	fprintf(stderr, "selftest.c:%d: %s gave %d\n", line, what, result);
	_exit(1);
}

static void start(void)
{
	CUcontext context;

	OK(cuInit(0));
	OK(cuDevicePrimaryCtxRetain(&context, 0));
	OK(cuCtxPushCurrent_v2(context));
	OK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0));
}

static CUdeviceptr filled(size_t size, char value)
{
	CUdeviceptr address;

	OK(cuMemAlloc_v2(&address, size));
	OK(cuMemsetD8Async(address, value, size, stream));
	OK(cuStreamSynchronize(stream));
	return address;
}

static char byte_at(CUdeviceptr address)
{
	char value;

	OK(cuMemcpyAsync(HOST(&value), address, 1, stream));
	OK(cuStreamSynchronize(stream));
	return value;
}

static unsigned long long attribute(CUpointer_attribute which, CUdeviceptr address)
{
	unsigned long long value = 0;

	OK(cuPointerGetAttributes(1, &which, (void *[]){ &value }, address));
	return value;
}

static void *allocate_without_context(void *unused)
{
	GIVES(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc_v2(&(CUdeviceptr){ 0 }, SMALL));
	return NULL;
}

static void contexts_belong_to_a_thread(void)
{
	pthread_t thread;

	GIVES(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&(int){ 0 }));
	start();
	CHECK(!pthread_create(&thread, NULL, allocate_without_context, NULL) && !pthread_join(thread, NULL));
	OK(cuCtxPopCurrent_v2(NULL));
	allocate_without_context(NULL);
}

static void the_cpu_faults(void)
{
	start();
	*(volatile char *)filled(SMALL, 1) = 2;
}

static void pointers_are_described(void)
{
	CUdeviceptr address, base, managed;
	size_t size;

	start();
	address = filled(SMALL, 1);
	OK(cuMemGetAddressRange_v2(&base, &size, address + SMALL - 1));
	CHECK(base == address && size == SMALL);
	CHECK(attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CU_MEMORYTYPE_DEVICE);
	CHECK(attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, HOST(&size)) == 0);
	GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyAsync(filled(LARGE, 0), address, LARGE, stream));
	GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyDtoDAsync_v2(address, HOST(&size), 1, stream));
	OK(cuMemAllocManaged(&managed, SMALL, CU_MEM_ATTACH_GLOBAL));
	*(char *)managed = 7;
	CHECK(attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, managed) && byte_at(managed) == 7);
	GIVES(CUDA_ERROR_INVALID_VALUE, cuIpcGetMemHandle(&(CUipcMemHandle){ 0 }, managed));
}

static void addresses_are_reused(void)
{
	CUipcMemHandle before, after;
	unsigned long long id;
	CUdeviceptr address;

	start();
	address = filled(LARGE, 1);
	id = attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, address);
	OK(cuIpcGetMemHandle(&before, address));
	OK(cuMemFree_v2(address));
	CHECK(filled(LARGE, 2) == address && attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, address) != id);
	OK(cuIpcGetMemHandle(&after, address));
	CHECK(memcmp(&before, &after, sizeof after));
}

/* Starts a process that answers each byte on the socket by freeing its memory, and sending a handle of new memory. */
static int start_exporter(void)
{
	CUipcMemHandle handle;
	CUdeviceptr address = 0;
	int ends[2];

	CHECK(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	if (fork()) {
		close(ends[1]);
		return ends[0];
	}
	close(ends[0]);
	start();
	while (read(ends[1], &(char){ 0 }, 1) == 1) {
		if (address)
			OK(cuMemFree_v2(address));
		OK(cuIpcGetMemHandle(&handle, address = filled(SMALL, 5)));
		GIVES(CUDA_ERROR_INVALID_CONTEXT, cuIpcOpenMemHandle_v2(&(CUdeviceptr){ 0 }, handle, 1));
		CHECK(write(ends[1], &handle, sizeof handle) == sizeof handle);
	}
	_exit(0);
}

static CUipcMemHandle next_handle(int exporter)
{
	CUipcMemHandle handle;

	CHECK(write(exporter, "n", 1) == 1 && read(exporter, &handle, sizeof handle) == sizeof handle);
	return handle;
}

static void handles_cross_processes(void)
{
	CUipcMemHandle handle = next_handle(start_exporter());
	CUdeviceptr address, again, base;
	size_t size;

	start();
	OK(cuIpcOpenMemHandle_v2(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
	OK(cuIpcOpenMemHandle_v2(&again, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
	OK(cuIpcCloseMemHandle(again));
	CHECK(again == address && byte_at(address + SMALL - 1) == 5);
	OK(cuMemGetAddressRange_v2(&base, &size, address));
	CHECK(base == address && size == SMALL);
	OK(cuIpcCloseMemHandle(address));
}

static void pinned_ranges_do_not_overlap(void)
{
	char *host = mmap(NULL, 2 * LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	start();
	OK(cuMemHostRegister_v2(host, LARGE, CU_MEMHOSTREGISTER_PORTABLE));
	GIVES(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister_v2(host, 2 * LARGE, 0));
	GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpyAsync(filled(LARGE, 0), HOST(host + 1), LARGE, stream));
	OK(cuMemHostUnregister(host));
	GIVES(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(host));
}

static void mapped_memory_is_in_pieces(void)
{
	CUmemLocation here = { .type = CU_MEM_LOCATION_TYPE_DEVICE };
	CUmemAllocationProp properties = { .type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = here };
	CUmemGenericAllocationHandle piece;
	CUdeviceptr address;
	size_t size;

	start();
	OK(cuMemAddressReserve(&address, 3 * LARGE, 0, 0, 0));
	for (int i = 0; i < 2; i++) {
		OK(cuMemCreate(&piece, LARGE, &properties, 0));
		OK(cuMemMap(address + i * LARGE, LARGE, 0, piece, 0));
		OK(cuMemRelease(piece));
	}
	OK(cuMemSetAccess(address, 2 * LARGE, &(CUmemAccessDesc){ here, CU_MEM_ACCESS_FLAGS_PROT_READWRITE }, 1));
	OK(cuMemcpyAsync(address + 1, filled(LARGE, 9), LARGE, stream));
	CHECK(byte_at(address + LARGE) == 9);
	OK(cuMemGetAddressRange_v2(NULL, &size, address));
	CHECK(size == LARGE && attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, address) == 3 * LARGE);
	GIVES(CUDA_ERROR_NOT_SUPPORTED, cuPointerSetAttribute(&(int){ 1 }, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address));
	OK(cuMemUnmap(address, 2 * LARGE));
	OK(cuMemAddressFree(address, 3 * LARGE));
}

static void waiting_spoils_a_capture_unless_relaxed(void)
{
	CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	CUstream captured;
	CUgraph graph;

	start();
	OK(cuStreamCreateWithPriority(&captured, CU_STREAM_NON_BLOCKING, 0));
	OK(cuStreamBeginCapture_v2(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
	GIVES(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamQuery(stream));
	GIVES(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(captured, &graph));

	OK(cuStreamBeginCapture_v2(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
	OK(cuThreadExchangeStreamCaptureMode(&mode));
	CHECK(mode == CU_STREAM_CAPTURE_MODE_GLOBAL && byte_at(filled(SMALL, 8)) == 8);
	OK(cuStreamEndCapture(captured, &graph));
}

static void copies_land_late(void)
{
	CUdeviceptr address;
	char value = 0;

	start();
	OK(cuMemcpyAsync(HOST(&value), address = filled(SMALL, 3), 1, stream));
	GIVES(CUDA_ERROR_NOT_READY, cuStreamQuery(stream));
	CHECK(value == 0);
	OK(cuStreamQuery(stream));
	CHECK(value == 3);

	OK(cuMemcpy(address, HOST("x"), 1));
	CHECK(byte_at(address) == 3);
	OK(cuPointerSetAttribute(&(int){ 1 }, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address));
	CHECK(byte_at(address) == 'x');
	OK(cuMemcpy(address, HOST("y"), 1));
	CHECK(byte_at(address) == 'y');
}

static void huge_allocations_are_sparse(void)
{
	struct rusage usage;
	CUdeviceptr fresh;

	start();
	CHECK(byte_at(filled(5ull << 30, 0) + (5ull << 30) - 1) == 0);
	CHECK(!getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss < 64 << 10);
	OK(cuMemAlloc_v2(&fresh, SMALL));
	CHECK(byte_at(fresh) != 0);
	GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc_v2(&fresh, 100ull << 30));
}

static void a_dmabuf_can_be_mapped(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	CUdeviceptr address;
	char *view;
	int fd;

	start();
	address = filled(SMALL, 4);
	GIVES(CUDA_ERROR_INVALID_VALUE, cuMemGetHandleForAddressRange(&fd, address, page, 1, 0));
	OK(cuMemGetHandleForAddressRange(&fd, address - address % page, page, 1, 0));
	view = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, lseek(fd, 0, SEEK_CUR));
	CHECK(view != MAP_FAILED && !close(fd) && view[address % page]++ == 4 && byte_at(address) == 5);
	CHECK(HOOK(cudasim_peer_memory)(address - address % page, page) == -1);
}

static void errors_are_injected(void)
{
	CUdeviceptr address;

	start();
	CHECK(HOOK(cudasim_fail)("cuMemAlloc") && !HOOK(cudasim_fail)("cuMemAlloc=2:1:1,landing=700:0:1"));
	address = filled(SMALL, 6);
	GIVES(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc_v2(&(CUdeviceptr){ 0 }, SMALL));
	OK(cuMemcpyAsync(address, filled(SMALL, 7), SMALL, stream));
	GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
	CHECK(byte_at(address) == 6);
	CHECK(HOOK(cudasim_calls)("cuMemAlloc") == 3 && HOOK(cudasim_live)("allocation") == 2);
}

static void stale_handles_fail(void)
{
	int exporter = start_exporter();
	CUipcMemHandle handle = next_handle(exporter), next;
	CUdeviceptr address;

	start();
	OK(cuIpcOpenMemHandle_v2(&address, handle, 1));
	next = next_handle(exporter);
	OK(cuMemcpyAsync(filled(SMALL, 0), address, SMALL, stream));
	GIVES(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
	GIVES(CUDA_ERROR_ALREADY_MAPPED, cuIpcOpenMemHandle_v2(&(CUdeviceptr){ 0 }, next, 1));
	OK(cuIpcCloseMemHandle(address));
	OK(cuIpcOpenMemHandle_v2(&address, next, 1));
	CHECK(byte_at(address) == 5);
	GIVES(CUDA_ERROR_INVALID_HANDLE, cuIpcOpenMemHandle_v2(&address, handle, 1));
}

static void freeing_under_a_copy_aborts(void)
{
	CUdeviceptr address;

	start();
	OK(cuMemsetD8Async(address = filled(SMALL, 0), 1, SMALL, stream));
	close(STDERR_FILENO);
	cuMemFree_v2(address);
}

static void ordinals_follow_the_visible_devices(void)
{
	CUuuid uuid;

	CHECK(!setenv("CUDA_SIM_DEVICES", "3", 1) && !setenv("CUDA_VISIBLE_DEVICES", "2,7,0", 1));
	start();
	OK(cuDeviceGetUuid_v2(&uuid, 0));
	CHECK(uuid.bytes[15] == 2);
	GIVES(CUDA_ERROR_INVALID_DEVICE, cuDeviceGetUuid_v2(&uuid, 1));
}

int main(void)
{
#define CASE(function, ...) { .name = #function, .run = function, __VA_ARGS__ }
	static const struct {
		const char *name;
		void (*run)(void);
		int signal;
		bool emulated;
	} cases[] = {
		CASE(contexts_belong_to_a_thread),
		CASE(the_cpu_faults, .signal = SIGSEGV),
		CASE(pointers_are_described),
		CASE(addresses_are_reused),
		CASE(handles_cross_processes),
		CASE(pinned_ranges_do_not_overlap),
		CASE(mapped_memory_is_in_pieces),
		CASE(waiting_spoils_a_capture_unless_relaxed),
		CASE(copies_land_late, .emulated = true),
		CASE(huge_allocations_are_sparse, .emulated = true),
		CASE(a_dmabuf_can_be_mapped, .emulated = true),
		CASE(errors_are_injected, .emulated = true),
		CASE(stale_handles_fail, .emulated = true),
		CASE(freeing_under_a_copy_aborts, .signal = SIGABRT, .emulated = true),
		CASE(ordinals_follow_the_visible_devices, .emulated = true),
	};
	int failures = 0, status;

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
		if (cases[i].emulated && !HOOK(cudasim_fail))
			continue;
		if (!fork()) {
			cases[i].run();
			_exit(0);
		}
		CHECK(wait(&status) > 0);
		bool passed = cases[i].signal ? WIFSIGNALED(status) && WTERMSIG(status) == cases[i].signal : !status;

		printf("%s %s\n", passed ? "PASS" : "FAIL", cases[i].name);
		fflush(stdout);
		failures += !passed;
	}
	return failures > 0;
}
