/* Device discovery, contexts and attribute queries. */
#include "sim.h"

#include <endian.h>
#include <fcntl.h>

#undef ibv_query_port	/* verbs.h hides the exported function behind a macro */

pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER;

static struct sim_device devices[MAX_DEVICES];
static unsigned device_count;

void ledger_note(const char *event, const void *address, size_t length)
{
	if (config.ledger_fd >= 0)
		dprintf(config.ledger_fd, "%s %zu %zu\n", event, (size_t)address, length);
}

/* fe80::/64, then 56 bits of the FNV-1a hash of the host name, then the index. */
static union ibv_gid make_gid(const char *host, unsigned index)
{
	union ibv_gid gid = { .raw = { 0xfe, 0x80 } };
	uint64_t hash = 0xcbf29ce484222325;

	for (; *host; host++)
		hash = (hash ^ (uint8_t)*host) * 0x100000001b3;
	gid.global.interface_id = htobe64(hash << 8 | index);
	return gid;
}

/* After any failure there are no devices, as on a machine without EFA. */
static void create_devices(void)
{
	int error;

	if (!config_load())
		return;
	qp_reserve_stacks();
	error = directory_open();
	for (unsigned i = 0; !error && i < config.devices; i++) {
		struct sim_device *device = &devices[i];

		device->index = i;
		device->gid = make_gid(config.host, i);
		device->ibv.node_type = IBV_NODE_UNSPECIFIED;
		device->ibv.transport_type = IBV_TRANSPORT_UNSPECIFIED;
		snprintf(device->ibv.name, IBV_SYSFS_NAME_MAX, "efa_%u", i);
		snprintf(device->ibv.dev_name, IBV_SYSFS_NAME_MAX, "uverbs%u", i);
		error = directory_add_device(device);
	}
	if (!error && config.faults)
		error = faults_listen();
	if (error)
		fprintf(stderr, "efa-sim: %s: %s\n", config.directory, strerror(error));
	else
		device_count = config.devices;
}

struct ibv_device **ibv_get_device_list(int *count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct ibv_device **list;

	pthread_once(&once, create_devices);
	list = calloc(device_count + 1, sizeof *list);
	if (!list)
		return NULL;
	for (unsigned i = 0; i < device_count; i++)
		list[i] = &devices[i].ibv;
	if (count)
		*count = device_count;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

int ibv_get_device_index(struct ibv_device *device)
{
	return OWNER(device, struct sim_device, ibv)->index;
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
	return OWNER(device, struct sim_device, ibv)->gid.global.interface_id;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	*attr = (struct ibv_device_attr){
		.fw_ver = "0.0.0.0",
		.node_guid = ibv_get_device_guid(context->device),
		.max_mr_size = 1ull << 36,
		.page_size_cap = 0xfffff000,
		.vendor_id = 0x1d0f,
		.vendor_part_id = config.part_id,
		.max_qp = config.max_qp,
		.max_qp_wr = config.max_send_wr < config.max_recv_descriptors ?
				     config.max_send_wr : config.max_recv_descriptors,
		.max_sge = MAX_SEND_SGE,
		.max_sge_rd = MAX_RDMA_SGE,
		.max_cq = 2 * config.max_qp,
		.max_cqe = MAX_CQE,
		.max_mr = MAX_MR,
		.max_pd = config.max_qp,
		.max_ah = config.max_ah,
		.max_pkeys = 1,
		.phys_port_cnt = 1,
	};
	return 0;
}

int efadv_query_device(struct ibv_context *context, struct efadv_device_attr *attr,
		       uint32_t size)
{
	struct efadv_device_attr known = {
		.max_sq_wr = config.max_send_wr,
		.max_rq_wr = config.max_recv_descriptors,
		.max_sq_sge = MAX_SEND_SGE,
		.max_rq_sge = MAX_RECV_SGE,
		.inline_buf_size = MAX_INLINE,
		.device_caps = config.caps,
		.max_rdma_size = config.caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ ? config.max_rdma : 0,
	};
	/* inline_buf_size_ex comes next; older headers call it reserved. */
	size_t next = offsetof(struct efadv_device_attr, inline_buf_size) + sizeof(uint16_t);

	if (size < offsetof(struct efadv_device_attr, device_caps))
		return EINVAL;
	memcpy((char *)&known + next, &known.inline_buf_size, sizeof(uint16_t));
	memset(attr, 0, size);
	memcpy(attr, &known, size < sizeof known ? size : sizeof known);
	return 0;
}

static int query_port(struct ibv_context *context, uint8_t port,
		      struct ibv_port_attr *attr, size_t size)
{
	const struct ibv_port_attr known = {
		.state = IBV_PORT_ACTIVE,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_4096,
		.gid_tbl_len = 1,
		.max_msg_sz = MAX_MESSAGE,
		.pkey_tbl_len = 1,
		.lmc = 1,
		.max_vl_num = 1,
		.active_width = 2,	/* four lanes */
		.active_speed = 32,	/* 25 Gb/s each */
		.phys_state = 5,	/* link up */
	};

	if (port != 1)
		return EINVAL;
	memset(attr, 0, size);
	memcpy(attr, &known, size < sizeof known ? size : sizeof known);
	return 0;
}

/* The exported function fills in only the original, shorter structure. */
int ibv_query_port(struct ibv_context *context, uint8_t port,
		   struct _compat_ibv_port_attr *attr)
{
	return query_port(context, port, (struct ibv_port_attr *)attr,
			  offsetof(struct ibv_port_attr, port_cap_flags2));
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index,
		  union ibv_gid *gid)
{
	if (port != 1 || index != 0) {
		errno = EINVAL;
		return -1;
	}
	*gid = device_of(context)->gid;
	return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	if (port != 1 || index != 0) {
		errno = EINVAL;
		return -1;
	}
	*pkey = 0xffff;
	return 0;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct sim_context *context = calloc(1, sizeof *context);
	struct verbs_context *verbs;
	int events[2];

	if (!context || pipe2(events, O_CLOEXEC)) {
		free(context);
		return NULL;
	}
	context->event_fd = events[1];
	verbs = &context->verbs;
	verbs->sz = sizeof *verbs;
	verbs->query_port = query_port;
	verbs->create_cq_ex = cq_create_ex;
	verbs->create_qp_ex = qp_create_ex;
	verbs->context = (struct ibv_context){
		.device = device,
		.ops.poll_cq = cq_poll,
		.ops.req_notify_cq = cq_arm,
		.ops.post_send = post_send,
		.ops.post_recv = post_recv,
		.ops._compat_query_device = ibv_query_device,
		.cmd_fd = -1,
		.async_fd = events[0],
		.num_comp_vectors = 2,	/* libfabric reads 1 as "no CQ interrupts" */
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.abi_compat = __VERBS_ABI_IS_EXTENDED,
	};
	pthread_mutex_lock(&device_lock);
	LIST_INSERT_HEAD(&all_contexts, context, link);
	pthread_mutex_unlock(&device_lock);
	ledger_note("+context", &verbs->context, 0);
	return &verbs->context;
}

int ibv_close_device(struct ibv_context *context)
{
	struct sim_context *owner = OWNER(context, struct sim_context, verbs.context);

	pthread_mutex_lock(&device_lock);
	LIST_REMOVE(owner, link);
	pthread_mutex_unlock(&device_lock);
	close(context->async_fd);
	close(owner->event_fd);
	ledger_note("-context", context, 0);
	free(owner);
	return 0;
}

int ibv_fork_init(void)
{
	return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
	return IBV_FORK_UNNEEDED;
}
