/*
 * Lets Soft-RoCE take the memory of the emulated CUDA driver, as an adapter with GPUDirect RDMA does. It is preloaded into a
 * JVM, maps that memory for the kernel, and registers the mapping under the device address.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <infiniband/verbs.h>

/* The driver exports memory as a file whose position is the first byte. The kernel keeps the pages that it has pinned. */
static struct ibv_mr *register_file(struct ibv_pd *domain, uint64_t offset, size_t length, uint64_t address, int file,
				    int access)
{
	size_t lead = offset % getpagesize();
	char *pages = mmap(NULL, lead + length, PROT_READ | PROT_WRITE, MAP_SHARED, file,
			   lseek(file, 0, SEEK_CUR) + offset - lead);
	struct ibv_mr *registration;

	if (pages == MAP_FAILED)
		return NULL;
	registration = ibv_reg_mr_iova2(domain, pages + lead, length, address, access);
	munmap(pages, lead + length);
	return registration;
}

/* As in the kernel, a dmabuf can have no memory windows. */
static struct ibv_mr *reg_dmabuf_mr(struct ibv_pd *domain, uint64_t offset, size_t length, uint64_t address, int file,
				    int access)
{
	if (access & IBV_ACCESS_MW_BIND) {
		errno = EINVAL;
		return NULL;
	}
	return register_file(domain, offset, length, address, file, access);
}

static void *next_dlsym(void *library, const char *name)
{
	void *(*next)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");

	return next(library, name);
}

/* Plays nvidia-peermem. Windows are left out here too, so that messages take the way that a dmabuf gives them. */
static struct ibv_mr *reg_mr(struct ibv_pd *domain, void *address, size_t length, int access)
{
	size_t lead = (uintptr_t)address % getpagesize();
	void *driver = dlopen("libcuda.so.1", RTLD_NOLOAD | RTLD_LAZY);
	int (*export)(uint64_t, size_t) = driver ? next_dlsym(driver, "cudasim_peer_memory") : NULL;
	int file = export ? export((uintptr_t)address - lead, lead + length) : -1;
	struct ibv_mr *registration;

	if (file < 0)
		return (ibv_reg_mr)(domain, address, length, access);
	registration = reg_dmabuf_mr(domain, lead, length, (uintptr_t)address, file, access);
	close(file);
	return registration;
}

void *dlsym(void *library, const char *name)
{
	if (!strcmp(name, "ibv_reg_dmabuf_mr"))
		return reg_dmabuf_mr;
	return strcmp(name, "ibv_reg_mr") ? next_dlsym(library, name) : reg_mr;
}
