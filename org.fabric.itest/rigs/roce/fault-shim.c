/*
 * Makes Soft-RoCE behave as other drivers and failing hardware do. It is preloaded into a JVM, where it stands in for
 * some of the functions that dlsym finds in libibverbs. A test steers it by the shim_ functions, from one thread.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>

enum { MAX_OBJECTS = 64, NONE = -1 };

/* An open context, whose asynchronous events come from a pipe in place of the kernel. */
static struct opened {
	struct ibv_context *context;
	int kernel_events, events[2];
} contexts[MAX_OBJECTS];

static struct ibv_qp *pairs[MAX_OBJECTS];
static struct ibv_context_ops driver;

static struct state {
	int inline_limit, inline_taken, hides_windows, port_down, lid;
	int failing_opcode, failing_status;
	uint32_t stalled_pair, offered_key;
	uint64_t offered_address;
} const healthy = { .inline_limit = 1 << 20, .failing_opcode = NONE };
static struct state state = healthy;

void shim_reset(void) { state = healthy; }

/* A queue pair with more inline bytes is refused with NULL and no errno, as by bnxt_re. */
void shim_limit_inline(int bytes) { state.inline_limit = bytes; }
int shim_inline_taken(void) { return state.inline_taken; }

/* Contexts that are opened from now on have no memory windows. */
void shim_hide_windows(void) { state.hides_windows = 1; }

void shim_set_port(int active, int lid)
{
	state.port_down = !active;
	state.lid = lid;
}

/* The next completion with this opcode reports an error, although the device has done the work. */
void shim_fail_next(int opcode, int status)
{
	state.failing_opcode = opcode;
	state.failing_status = status;
}

/* The latest memory that peers were allowed to read, by a registration or a window. */
uint64_t shim_offered_address(void) { return state.offered_address; }
uint64_t shim_offered_key(void) { return state.offered_key; }

static struct opened *find(struct ibv_context *context)
{
	for (int i = 0; i < MAX_OBJECTS; i++)
		if (contexts[i].context == context)
			return &contexts[i];
	abort();
}

static struct ibv_qp **find_pair(struct ibv_qp *pair)
{
	for (int i = 0; i < MAX_OBJECTS; i++)
		if (pairs[i] == pair)
			return &pairs[i];
	abort();
}

static struct ibv_qp *pair_numbered(uint32_t number)
{
	for (int i = 0; i < MAX_OBJECTS; i++)
		if (pairs[i] && pairs[i]->qp_num == number)
			return pairs[i];
	return NULL;
}

static void raise_event(struct opened *opened, struct ibv_async_event event)
{
	if (write(opened->events[1], &event, sizeof(event)) != sizeof(event))
		abort();
}

/* Raises an event of port 1, or of the device, in every context. */
void shim_raise(int type)
{
	for (int i = 0; i < MAX_OBJECTS; i++)
		if (contexts[i].context)
			raise_event(&contexts[i], (struct ibv_async_event){ .element.port_num = 1, .event_type = type });
}

void shim_raise_for_pair(int type, int number)
{
	struct ibv_qp *pair = pair_numbered(number);

	raise_event(find(pair->context), (struct ibv_async_event){ .element.qp = pair, .event_type = type });
}

/* After a failed send, hardware flushes a datagram pair's sends until the pair is moved from SQE back to RTS. */
static int poll_cq(struct ibv_cq *queue, int room, struct ibv_wc *entries)
{
	int count = driver.poll_cq(queue, room, entries);

	for (struct ibv_wc *entry = entries; entry < entries + count; entry++) {
		struct ibv_qp *pair = pair_numbered(entry->qp_num);

		if (entry->status != IBV_WC_SUCCESS || !pair)
			continue;
		if (entry->opcode == IBV_WC_SEND && entry->qp_num == state.stalled_pair) {
			entry->status = IBV_WC_WR_FLUSH_ERR;
		} else if ((int)entry->opcode == state.failing_opcode) {
			entry->status = state.failing_status;
			state.failing_opcode = NONE;
			if (entry->opcode == IBV_WC_SEND && pair->qp_type == IBV_QPT_UD)
				state.stalled_pair = entry->qp_num;
		}
	}
	return count;
}

static int post_send(struct ibv_qp *pair, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
	if (request->opcode == IBV_WR_BIND_MW) {
		state.offered_address = request->bind_mw.bind_info.addr;
		state.offered_key = request->bind_mw.rkey;
	}
	return driver.post_send(pair, request, refused);
}

static struct ibv_context *open_device(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct opened *opened = find(NULL);

	if (!context || pipe2(opened->events, O_CLOEXEC))
		abort();
	opened->context = context;
	opened->kernel_events = context->async_fd;
	context->async_fd = opened->events[0];
	driver = context->ops;
	context->ops.poll_cq = poll_cq;
	context->ops.post_send = post_send;
	if (state.hides_windows)
		context->ops.alloc_mw = NULL;
	return context;
}

static int close_device(struct ibv_context *context)
{
	struct opened *opened = find(context);

	context->async_fd = opened->kernel_events;
	close(opened->events[0]);
	close(opened->events[1]);
	opened->context = NULL;
	return ibv_close_device(context);
}

/* The kernel is told where a new queue's events go, and takes only its own descriptor. */
static struct ibv_cq *create_cq(struct ibv_context *context, int size, void *owner, struct ibv_comp_channel *channel,
				int vector)
{
	struct ibv_cq *queue;

	context->async_fd = find(context)->kernel_events;
	queue = ibv_create_cq(context, size, owner, channel, vector);
	context->async_fd = find(context)->events[0];
	return queue;
}

static struct ibv_qp *create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *attributes)
{
	struct ibv_context *context = domain->context;
	struct ibv_qp *pair;

	if ((int)attributes->cap.max_inline_data > state.inline_limit)
		return NULL;
	state.inline_taken = attributes->cap.max_inline_data;
	context->async_fd = find(context)->kernel_events;
	pair = ibv_create_qp(domain, attributes);
	context->async_fd = find(context)->events[0];
	return *find_pair(NULL) = pair;
}

static int destroy_qp(struct ibv_qp *pair)
{
	*find_pair(pair) = NULL;
	return ibv_destroy_qp(pair);
}

static int query_qp(struct ibv_qp *pair, struct ibv_qp_attr *attributes, int mask, struct ibv_qp_init_attr *initial)
{
	int error = ibv_query_qp(pair, attributes, mask, initial);

	if (pair->qp_num == state.stalled_pair)
		attributes->qp_state = IBV_QPS_SQE;
	return error;
}

static int modify_qp(struct ibv_qp *pair, struct ibv_qp_attr *attributes, int mask)
{
	if (pair->qp_num == state.stalled_pair && attributes->qp_state == IBV_QPS_RTS)
		state.stalled_pair = 0;
	return ibv_modify_qp(pair, attributes, mask);
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attributes)
{
	int error = ibv_query_port(context, port, attributes);

	if (state.port_down)
		attributes->state = IBV_PORT_DOWN;
	attributes->lid = state.lid;
	return error;
}

static struct ibv_mr *reg_mr(struct ibv_pd *domain, void *address, size_t length, int access)
{
	struct ibv_mr *registration = (ibv_reg_mr)(domain, address, length, access);

	if (registration && access & IBV_ACCESS_REMOTE_READ) {
		state.offered_address = (uintptr_t)address;
		state.offered_key = registration->rkey;
	}
	return registration;
}

static int get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	return read(context->async_fd, event, sizeof(*event)) == sizeof(*event) ? 0 : -1;
}

static void ack_async_event(struct ibv_async_event *event) {}

#define STAND_IN(function) if (!strcmp(name, "ibv_" #function)) return function

void *dlsym(void *library, const char *name)
{
	void *(*next)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");

	STAND_IN(open_device);
	STAND_IN(close_device);
	STAND_IN(create_cq);
	STAND_IN(create_qp);
	STAND_IN(destroy_qp);
	STAND_IN(query_qp);
	STAND_IN(modify_qp);
	STAND_IN(query_port);
	STAND_IN(reg_mr);
	STAND_IN(get_async_event);
	STAND_IN(ack_async_event);
	return next(library, name);
}
