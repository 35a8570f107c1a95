/*
 * The bytes of device memory.  Each allocation is a file, so that other
 * processes and an emulated network device can map it:
 *
 *   | header, one page | lead | the allocation's bytes | rest of the page |
 */
#include "sim.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

/* New memory is not zero.  Only its ends are soiled, so that a large allocation stays sparse. */
enum { GARBAGE = 0xcd, SOILED = 256 << 10 };

static size_t used_bytes[MAX_DEVICES];

static struct store *map(int fd, size_t size)
{
	char *file = mmap(NULL, PAGE + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct store *store;

	if (file == MAP_FAILED)
		return NULL;
	store = zeroed(sizeof *store);
	*store = (struct store){ .fd = fd, .users = 1, .size = size, .header = (void *)file, .bytes = file + PAGE };
	return store;
}

static int reopen(const char *process, int fd)
{
	char path[64];

	snprintf(path, sizeof path, "/proc/%s/fd/%d", process, fd);
	return open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

struct store *store_create(CUdevice device, size_t size)
{
	size_t *used = &used_bytes[config.visible[device]], room = ((size_t)config.memory_mb << 20) - *used, soiled;
	struct store *store = NULL;
	int fd;

	if (size > room || (size = roundup(size, PAGE)) > room || (fd = memfd_create("cuda-sim", MFD_CLOEXEC)) < 0)
		return NULL;
	if (ftruncate(fd, PAGE + size) || !(store = map(fd, size))) {
		close(fd);
		return NULL;
	}
	if (getrandom(&store->header->nonce, sizeof store->header->nonce, 0) < 0)
		die("there are no random numbers");
	store->header->size = size;
	store->header->installed_device = config.visible[device];
	store->own = true;
	*used += size;
	soiled = MIN(size, SOILED);
	memset(store->bytes, GARBAGE, soiled);
	memset(store->bytes + size - soiled, GARBAGE, soiled);
	return store;
}

/* The owner may have freed the memory, and have the descriptor's number for something else by now. */
struct store *store_open(pid_t process, int fd, uint64_t nonce)
{
	struct store_header header;
	struct store *store = NULL;
	char name[16], path[64], target[32] = "";

	snprintf(name, sizeof name, "%d", process);
	snprintf(path, sizeof path, "/proc/%d/fd/%d", process, fd);
	if (readlink(path, target, sizeof target - 1) < 0 || !strstr(target, "memfd:cuda-sim") ||
	    (fd = reopen(name, fd)) < 0)
		return NULL;
	if (pread(fd, &header, sizeof header, 0) == sizeof header && header.nonce == nonce && !header.freed)
		store = map(fd, header.size);
	if (store)
		store->header->importers++;
	else
		close(fd);
	return store;
}

/* Returns a descriptor of its own, whose file position is that of a byte in the store. */
int store_export(const struct store *store, size_t offset)
{
	int fd = reopen("self", store->fd);

	if (fd >= 0)
		lseek(fd, PAGE + offset, SEEK_SET);
	return fd;
}

void store_release(struct store *store)
{
	if (--store->users)
		return;
	if (store->own) {
		store->header->freed = true;
		used_bytes[store->header->installed_device] -= store->size;
		if (store->header->importers)
			faults_note("free-while-open");
	} else {
		store->header->importers--;
	}
	munmap(store->header, PAGE + store->size);
	close(store->fd);
	free(store);
}
