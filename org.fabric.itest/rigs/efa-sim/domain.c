/* Protection domains and what they hold: memory regions and address handles. */
#include "sim.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#undef ibv_reg_mr	/* verbs.h hides the exported function behind a macro */

/*
 * An lkey is a table index plus a generation and fits the 24 bits of a hardware
 * descriptor.  The rkey has one more bit, so using one for the other fails.
 */
enum { GENERATIONS = (1 << 24) / MAX_MR, RKEY_BIT = 1 << 24 };

struct sim_mr {
	struct ibv_mr ibv;
	uint64_t iova;
	unsigned access;
	uint8_t *memory;	/* where the device reaches the first byte */
	bool mapped;		/* whether that is its own mapping of a GPU's memory */
};

static struct sim_mr *mr_table[MAX_MR];
static size_t pinned_bytes;
static unsigned ah_users[MAX_AH];

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct sim_pd *pd = calloc(1, sizeof *pd);

	if (!pd)
		return NULL;
	pd->ibv.context = context;
	ledger_note("+pd", pd, 0);
	return &pd->ibv;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	bool busy;

	pthread_mutex_lock(&device_lock);
	busy = pd_of(pd)->users;
	pthread_mutex_unlock(&device_lock);
	if (busy)
		return EBUSY;
	ledger_note("-pd", pd, 0);
	free(pd_of(pd));
	return 0;
}

/* Stands in for pinning: fails for memory that is unmapped or wrongly protected. */
static bool fault_in(void *address, size_t length, bool writable)
{
#ifdef MADV_POPULATE_WRITE
	size_t lead = (uintptr_t)address % sysconf(_SC_PAGESIZE);
	int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	bool kernel_can = !madvise(NULL, 0, advice);

	if (kernel_can)
		return !madvise((char *)address - lead, length + lead, advice);
#endif
	return true;
}

/* The kernel charges each region for all the pages it touches, even if others share them. */
static size_t charge_for(const struct ibv_mr *mr)
{
	size_t page = sysconf(_SC_PAGESIZE);

	return ((uintptr_t)mr->addr % page + mr->length + page - 1) / page * page;
}

static bool may_pin(const struct ibv_mr *mr)
{
	struct rlimit limit;

	return !config.enforce_memlock || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	       pinned_bytes + charge_for(mr) <= limit.rlim_cur;
}

static bool assign_keys(struct sim_mr *mr)
{
	static uint32_t counter;

	for (unsigned tried = 0; tried < MAX_MR; tried++) {
		uint32_t key = ++counter % (GENERATIONS * MAX_MR);

		if (!mr_table[key % MAX_MR]) {
			mr_table[key % MAX_MR] = mr;
			mr->ibv.lkey = key;
			mr->ibv.rkey = key | RKEY_BIT;
			return true;
		}
	}
	return false;
}

/* Returns 0, or the errno for a registration that no memory could have. */
static int check_registration(uint64_t address, size_t length, unsigned access)
{
	unsigned supported = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_OPTIONAL_RANGE;

	if (config.caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ)
		supported |= IBV_ACCESS_REMOTE_READ;
	if (config.caps & DV_CAP_RDMA_WRITE)
		supported |= IBV_ACCESS_REMOTE_WRITE;
	if (access & ~supported)
		return EOPNOTSUPP;
	if (!length || length > UINT64_MAX - address ||
	    ((access & IBV_ACCESS_REMOTE_WRITE) && !(access & IBV_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	return 0;
}

/* A GPU's memory is not locked in the host, and so does not count against ulimit -l. */
static size_t charge_of(const struct sim_mr *mr)
{
	return mr->mapped ? 0 : charge_for(&mr->ibv);
}

static void free_mr(struct sim_mr *mr)
{
	size_t lead = (uintptr_t)mr->memory % sysconf(_SC_PAGESIZE);

	if (mr->mapped)
		munmap(mr->memory - lead, lead + mr->ibv.length);
	free(mr);
}

static struct ibv_mr *add_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			     unsigned access, uint8_t *memory)
{
	struct sim_mr *mr = malloc(sizeof *mr);
	bool assigned;

	if (!mr)
		return NULL;
	*mr = (struct sim_mr){
		.ibv = { .context = pd->context, .pd = pd, .addr = address, .length = length },
		.iova = iova,
		.access = access,
		.memory = memory,
		.mapped = memory != address,
	};
	pthread_mutex_lock(&device_lock);
	assigned = (mr->mapped || may_pin(&mr->ibv)) && assign_keys(mr);
	if (assigned) {
		pinned_bytes += charge_of(mr);
		pd_of(pd)->users++;
	}
	pthread_mutex_unlock(&device_lock);
	if (!assigned) {
		free_mr(mr);
		return fail(ENOMEM);
	}
	ledger_note("+mr", address, length);
	return &mr->ibv;
}

/* The emulated CUDA driver exports memory as a file whose position is the first byte. */
static uint8_t *map_exported(int fd, uint64_t offset, size_t length)
{
	size_t lead = offset % sysconf(_SC_PAGESIZE);
	off_t start = lseek(fd, 0, SEEK_CUR);
	struct stat file;
	uint8_t *pages;

	if (start < 0 || fstat(fd, &file) || start + offset + length > (uint64_t)file.st_size)
		return NULL;
	pages = mmap(NULL, lead + length, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		     start + offset - lead);
	return pages == MAP_FAILED ? NULL : pages + lead;
}

/* Asks the emulated CUDA driver for an address that is not the host's, as the kernel asks nvidia-peermem. */
static uint8_t *map_peer_memory(void *address, size_t length)
{
	size_t lead = (uintptr_t)address % sysconf(_SC_PAGESIZE);
	void *driver = dlopen("libcuda.so.1", RTLD_NOLOAD | RTLD_LAZY);
	int (*export)(uint64_t, size_t) = driver ? dlsym(driver, "cudasim_peer_memory") : NULL;
	int fd = export ? export((uintptr_t)address - lead, lead + length) : -1;
	uint8_t *memory = fd < 0 ? NULL : map_exported(fd, lead, length);

	if (fd >= 0)
		close(fd);
	if (driver)
		dlclose(driver);
	return memory;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length,
				uint64_t iova, unsigned access)
{
	int error = check_registration((uintptr_t)address, length, access);
	uint8_t *memory = address;

	if (error)
		return fail(error);
	if (!fault_in(address, length, access & IBV_ACCESS_LOCAL_WRITE))
		memory = map_peer_memory(address, length);
	return memory ? add_mr(pd, address, length, iova, access, memory) : fail(EFAULT);
}

/* As in rdma-core, the region's address is the offset. */
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				 uint64_t iova, int fd, int access)
{
	int error = check_registration(iova, length, access);
	uint8_t *memory;

	if (error)
		return fail(error);
	if ((offset ^ iova) % sysconf(_SC_PAGESIZE))
		return fail(EINVAL);
	memory = map_exported(fd, offset, length);
	return memory ? add_mr(pd, (void *)offset, length, iova, access, memory) : fail(EINVAL);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	pthread_mutex_lock(&device_lock);
	mr_table[mr->lkey % MAX_MR] = NULL;
	pinned_bytes -= charge_of(OWNER(mr, struct sim_mr, ibv));
	pd_of(mr->pd)->users--;
	pthread_mutex_unlock(&device_lock);
	ledger_note("-mr", mr->addr, mr->length);
	free_mr(OWNER(mr, struct sim_mr, ibv));
	return 0;
}

/* An empty range is valid whatever its key; `memory` then points at nothing useful. */
static bool translate(struct ibv_pd *pd, uint32_t lkey, uint64_t address,
		      uint64_t length, unsigned access, uint8_t **memory)
{
	static uint8_t nothing;
	const struct sim_mr *mr = mr_table[lkey % MAX_MR];

	*memory = &nothing;
	if (!length)
		return true;
	if (!mr || mr->ibv.lkey != lkey || mr->ibv.pd != pd || (access & ~mr->access))
		return false;
	if (address < mr->iova || length > mr->ibv.length ||
	    address - mr->iova > mr->ibv.length - length)
		return false;
	*memory = mr->memory + (address - mr->iova);
	return true;
}

bool mr_local(struct ibv_pd *pd, const struct ibv_sge *sge, unsigned access,
	      uint8_t **memory)
{
	return translate(pd, sge->lkey, sge->addr, sge->length, access, memory);
}

bool mr_remote(struct ibv_pd *pd, uint32_t rkey, uint64_t address,
	       uint64_t length, unsigned access, uint8_t **memory)
{
	return translate(pd, rkey ^ RKEY_BIT, address, length, access, memory);
}

/*
 * Copies an RDMA's bytes, or returns false if a page is missing.  A real device
 * keeps its pinned pages when a mapped file is truncated.  This one cannot pin,
 * so it has the kernel copy, which gives an error in place of SIGBUS.
 */
bool mr_copy(void *to, const void *from, size_t length)
{
	struct iovec target = { to, length }, source = { (void *)from, length };
	ssize_t copied = process_vm_readv(getpid(), &target, 1, &source, 1, 0);

	if (copied >= 0 || errno == EFAULT)
		return copied == (ssize_t)length;
	/* A seccomp filter may forbid the call. */
	memcpy(to, from, length);
	return true;
}

const union ibv_gid *ah_gid(struct ibv_pd *pd, uint16_t number)
{
	struct sim_ah *ah;

	LIST_FOREACH(ah, &pd_of(pd)->ahs, link)
		if (ah->number == number)
			return &ah->gid;
	return NULL;
}

uint16_t ah_number(struct ibv_pd *pd, const union ibv_gid *gid)
{
	struct sim_ah *ah;

	LIST_FOREACH(ah, &pd_of(pd)->ahs, link)
		if (!memcmp(&ah->gid, gid, sizeof *gid))
			return ah->number;
	return UNKNOWN_AHN;
}

/* A completion may lack the number of a handle that has just been made (see libfabric's efa_rdm_cq.c). */
uint16_t ah_reported_number(struct ibv_pd *pd, const union ibv_gid *gid)
{
	struct sim_ah *ah;

	LIST_FOREACH(ah, &pd_of(pd)->ahs, link)
		if (!memcmp(&ah->gid, gid, sizeof *gid) &&
		    (!config.ah_lag_ms || (now_ns() - ah->created_ns) / 1000000 >= config.ah_lag_ms))
			return ah->number;
	return UNKNOWN_AHN;
}

/* Handles for the same GID in the same domain share one number. */
struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	static const union ibv_gid zero;
	struct sim_ah *ah;
	uint16_t number;

	if (attr->port_num != 1 || !attr->is_global ||
	    !memcmp(&attr->grh.dgid, &zero, sizeof zero))
		return fail(EINVAL);
	ah = malloc(sizeof *ah);
	if (!ah)
		return NULL;

	pthread_mutex_lock(&device_lock);
	number = ah_number(pd, &attr->grh.dgid);
	for (unsigned i = 0; number == UNKNOWN_AHN && i < config.max_ah; i++)
		if (!ah_users[i])
			number = i;
	if (number != UNKNOWN_AHN) {
		*ah = (struct sim_ah){
			.ibv = { .context = pd->context, .pd = pd },
			.gid = attr->grh.dgid,
			.number = number,
			.created_ns = now_ns(),
		};
		LIST_INSERT_HEAD(&pd_of(pd)->ahs, ah, link);
		ah_users[number]++;
		pd_of(pd)->users++;
	}
	pthread_mutex_unlock(&device_lock);
	if (number == UNKNOWN_AHN) {
		free(ah);
		return fail(ENOMEM);
	}
	ledger_note("+ah", ah, 0);
	return &ah->ibv;
}

int ibv_destroy_ah(struct ibv_ah *handle)
{
	struct sim_ah *ah = OWNER(handle, struct sim_ah, ibv);

	pthread_mutex_lock(&device_lock);
	LIST_REMOVE(ah, link);
	ah_users[ah->number]--;
	pd_of(handle->pd)->users--;
	pthread_mutex_unlock(&device_lock);
	ledger_note("-ah", ah, 0);
	free(ah);
	return 0;
}

int efadv_query_ah(struct ibv_ah *handle, struct efadv_ah_attr *attr, uint32_t size)
{
	if (!HOLDS(struct efadv_ah_attr, ahn, size))
		return EINVAL;
	memset(attr, 0, size);
	attr->ahn = OWNER(handle, struct sim_ah, ibv)->number;
	return 0;
}
