/*
 * Preloaded into fi_pingpong by `on` and `check`; not part of the device.  It changes
 * two of the hints that fi_pingpong gives to fi_getinfo:
 *
 *  - It asks for the fabric "efa".  The first match would be "efa-direct",
 *    which has no RDM protocol and stops at one packet.
 *  - It withdraws the offer of FI_MSG_PREFIX.  In that mode libfabric 2.6.0
 *    sends the prefix as data but still skips it when receiving, so every
 *    message arrives shifted.
 */
#include <dlfcn.h>
#include <string.h>

#include <rdma/fabric.h>

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
	       const struct fi_info *hints, struct fi_info **info)
{
	__typeof__(fi_getinfo) *next = dlsym(RTLD_NEXT, "fi_getinfo");
	struct fi_info *changed = (struct fi_info *)hints;

	/* libfabric calls this too, to find its shm provider, and then names a fabric. */
	if (hints && hints->fabric_attr && !hints->fabric_attr->name) {
		changed->fabric_attr->name = strdup("efa");
		changed->mode &= ~FI_MSG_PREFIX;
	}
	return next(version, node, service, flags, hints, info);
}
