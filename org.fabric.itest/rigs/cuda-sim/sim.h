/* What the emulator's files share.  One lock covers all of it, and ENTER takes that lock. */
#pragma once

#include "driver.h"
#include "hooks.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

enum { MAX_DEVICES = 16, LARGE_PAGE = 2 << 20 };

#define PAGE ((size_t)sysconf(_SC_PAGESIZE))
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* config.c */

struct config {
	unsigned installed, stub, memory_mb, lag_us, ipc, peer_access, dmabuf, peer_memory;
	/* By ordinal, the installed devices that CUDA_VISIBLE_DEVICES leaves. */
	unsigned visible[MAX_DEVICES], devices;
};

extern struct config config;
void config_load(void);

/* gate.c */

enum need { NOTHING, INITIALIZED, A_CONTEXT };

/* Starts an entry point: holds the lock until it returns, and returns at once if the call is refused. */
#define ENTER(need) \
	__attribute__((cleanup(gate_leave))) CUresult refusal = gate_enter(__func__, need); \
	if (refusal) \
		return refusal
#define LOCK() __attribute__((cleanup(gate_leave), unused)) CUresult refusal = gate_enter(NULL, NOTHING)

CUresult gate_enter(const char *function, enum need need);
void gate_leave(const CUresult *refusal);
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zeroed(size_t size);

/* capture.c */

/* Returns the error for a call that a capture forbids, which that spoils. */
CUresult capture_admit(const char *function);

/* faults.c */

bool faults_parse(const char *text);
/* Counts a call or an event, and returns the error that is to be injected into it. */
CUresult faults_note(const char *name);

/* stream.c */

/* A copy, or without a source a fill.  Addresses are the application's. */
struct copy {
	CUdeviceptr to, from;
	size_t length;
	unsigned char value;
	void *staged;		/* a snapshot of the source, which `from` then names */
	uint64_t due_ns;
	bool polled;
	STAILQ_ENTRY(copy) link;
};

struct CUstream_st {
	CUcontext context;
	bool blocking;		/* whether it takes turns with the default stream */
	CUresult error;		/* of a copy, until it has been reported */
	STAILQ_HEAD(, copy) copies;
	LIST_ENTRY(CUstream_st) link;
};

CUstream stream_open(CUcontext context, bool blocking);
CUstream stream_find(CUstream handle);
void stream_add(CUstream stream, struct copy copy);
CUresult stream_drain(CUstream stream);
void streams_require_unused(CUdeviceptr base, size_t size, const char *function);
long streams_count(void);

/* device.c */

struct CUctx_st {
	CUdevice device;
	unsigned flags;
	CUstream default_stream;	/* null until the context is retained */
};

extern bool initialized;
CUcontext current_context(void);
CUcontext primary_context(CUdevice device);

/* store.c */

/* The first page of a store's file, which every process that maps it sees. */
struct store_header {
	uint64_t nonce, size;
	unsigned installed_device;
	_Atomic int importers;
	_Atomic bool freed;
};

/* The bytes of one allocation: a sparse file in memory, mapped where only the emulator looks. */
struct store {
	int fd;
	unsigned users;
	bool own;
	size_t size;
	struct store_header *header;
	char *bytes;
};

struct store *store_create(CUdevice device, size_t size);
struct store *store_open(pid_t process, int fd, uint64_t nonce);
int store_export(const struct store *store, size_t offset);
void store_release(struct store *store);

/* space.c */

enum kind { ALLOCATED, MANAGED, IMPORTED, MAPPED, RESERVED, PINNED };

/* Addresses that the driver knows. */
struct range {
	enum kind kind;
	CUdeviceptr base;
	size_t size;
	uint64_t id;
	CUdevice device;
	CUcontext context;	/* null for the kinds that cuMemAddressReserve and cuMemMap make */
	struct store *store;
	size_t lead;		/* of `base` in its page, and so in the store */
	unsigned opens;		/* this and the next two are of an imported range */
	pid_t exporter;
	CUdeviceptr exporter_base;
	bool sync_memops, accessible;
	TAILQ_ENTRY(range) link;
};

extern TAILQ_HEAD(range_list, range) ranges;

bool space_reserve(void);
bool space_holds(CUdeviceptr address);
size_t space_lead(size_t size);
CUdeviceptr space_find_room(size_t size);
struct range *range_add(struct range range);
void range_remove(struct range *range, const char *function);
struct range *range_at(CUdeviceptr address);
struct range *reservation_at(CUdeviceptr address);
struct range *range_overlapping(CUdeviceptr base, size_t size);

/* copy.c */

CUresult copy_land(const struct copy *copy);
