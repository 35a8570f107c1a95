/*
 * The sending half of a QP.  It takes the work request that is due first,
 * carries it to the destination QP, waits for the verdict and writes the
 * completion.  Reordering and RNR retries are both just later due times.
 */
#include "sim.h"

#include <endian.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <time.h>

enum {
	REORDER_SPAN_NS = 500 * 1000,
	RNR_DELAY_NS = 1000 * 1000,
	NS_PER_SECOND = 1000 * 1000 * 1000,
	CONNECTIONS = 16,	/* open sockets kept per QP */
	TRACED_BYTES = 96,
};

struct connection {
	union ibv_gid gid;
	uint32_t qpn;
	int fd;
};

struct requester {
	struct sim_qp *qp;
	struct connection connections[CONNECTIONS];
	unsigned next_victim;
	union ibv_gid destination;
	struct request request;
	struct reply reply;
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static void schedule(struct sim_qp *qp, struct send_wr *wr, uint64_t delay_ns)
{
	struct send_wr *earlier = TAILQ_LAST(&qp->sends, send_list);

	wr->due_ns = now_ns() + delay_ns;
	while (earlier && earlier->due_ns > wr->due_ns)
		earlier = TAILQ_PREV(earlier, send_list, link);
	if (earlier)
		TAILQ_INSERT_AFTER(&qp->sends, earlier, wr, link);
	else
		TAILQ_INSERT_HEAD(&qp->sends, wr, link);
	pthread_cond_signal(&qp->sends_changed);
}

void requester_submit(struct sim_qp *qp, struct send_wr *wr)
{
	bool shuffle = config.reorder && qp->ibv.qp_type == IBV_QPT_DRIVER;

	qp->send_slots_used++;
	wr->sequence = qp->sends_posted++;
	schedule(qp, wr, shuffle ? rand_r(&qp->random_state) % REORDER_SPAN_NS : 0);
}

/* Returns NULL once the QP is closing and nothing is left. */
static struct send_wr *await_work(struct sim_qp *qp)
{
	for (;;) {
		struct send_wr *wr = TAILQ_FIRST(&qp->sends);

		if (wr && (qp->closing || wr->due_ns <= now_ns())) {
			TAILQ_REMOVE(&qp->sends, wr, link);
			return wr;
		}
		if (qp->closing)
			return NULL;
		if (wr) {
			struct timespec due = { wr->due_ns / NS_PER_SECOND,
						wr->due_ns % NS_PER_SECOND };

			pthread_cond_clockwait(&qp->sends_changed, &device_lock,
					       CLOCK_MONOTONIC, &due);
		} else {
			pthread_cond_wait(&qp->sends_changed, &device_lock);
		}
	}
}

/* Talking to the destination; device_lock is not held. */

static void disconnect(struct connection *connection)
{
	if (connection->fd >= 0)
		close(connection->fd);
	connection->fd = -1;
}

static struct connection *connection_to(struct requester *self, uint32_t qpn)
{
	struct connection *connection;

	for (size_t i = 0; i < CONNECTIONS; i++) {
		connection = &self->connections[i];
		if (connection->qpn == qpn &&
		    !memcmp(&connection->gid, &self->destination, sizeof connection->gid))
			return connection;
	}
	connection = &self->connections[self->next_victim++ % CONNECTIONS];
	disconnect(connection);
	connection->gid = self->destination;
	connection->qpn = qpn;
	return connection;
}

/* An open socket may lead to a QP that has gone and whose number has a new owner. */
static bool transmit(struct connection *connection, const struct request *request)
{
	size_t size = offsetof(struct request, data) +
		      (request->op == OP_READ ? 0 : request->length);

	if (connection->fd >= 0 && send(connection->fd, request, size, MSG_NOSIGNAL) >= 0)
		return true;
	disconnect(connection);
	connection->fd = directory_connect(&connection->gid, connection->qpn);
	return connection->fd >= 0 && send(connection->fd, request, size, MSG_NOSIGNAL) >= 0;
}

static bool await_reply(struct connection *connection, struct reply *reply)
{
	ssize_t size;

	do
		size = recv(connection->fd, reply, sizeof *reply, 0);
	while (size < 0 && errno == EINTR);
	if (size == 0)
		errno = ECONNRESET;
	return size > 0;
}

static enum status exchange(struct requester *self, uint32_t qpn)
{
	struct connection *connection = connection_to(self, qpn);
	int error;

	if (transmit(connection, &self->request) && await_reply(connection, &self->reply))
		return self->reply.status;
	error = errno;
	disconnect(connection);
	switch (error) {
	case EAGAIN:
		return ST_UNRESPONSIVE;
	case ENOENT:
	case ECONNREFUSED:
	case ECONNRESET:
	case EPIPE:
		return directory_has_device(&self->destination) ? ST_REMOTE_BAD_QPN :
								  ST_UNREACHABLE;
	default:
		fprintf(stderr, "efa-sim: cannot reach QP %u: %s\n", qpn, strerror(error));
		return ST_INTERNAL;
	}
}

/* Executing a work request; device_lock is held except around exchange(). */

static bool gather(struct ibv_pd *pd, const struct send_wr *wr, uint8_t *data)
{
	uint8_t *memory;

	if (wr->is_inline)
		memcpy(data, wr->inline_data, wr->length);
	for (size_t i = 0; i < wr->sge_count; i++) {
		if (!mr_local(pd, &wr->sge[i], 0, &memory))
			return false;
		data = mempcpy(data, memory, wr->sge[i].length);
	}
	return true;
}

static enum status transfer_segment(struct requester *self, struct send_wr *wr)
{
	struct ibv_pd *pd = self->qp->ibv.pd;
	struct request *request = &self->request;
	unsigned access = wr->op == OP_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
	uint64_t left = wr->length - wr->done;
	enum status status;
	uint8_t *memory;

	request->offset = wr->done;
	request->length = left < SEGMENT_SIZE ? left : SEGMENT_SIZE;
	if (wr->op == OP_SEND ? !gather(pd, wr, request->data) :
				!mr_local(pd, &wr->sge[0], access, &memory))
		return ST_INVALID_LKEY;
	if (wr->op == OP_WRITE)
		memcpy(request->data, memory + wr->done, request->length);

	pthread_mutex_unlock(&device_lock);
	status = exchange(self, wr->qpn);
	pthread_mutex_lock(&device_lock);
	if (self->qp->ibv.qp_type == IBV_QPT_UD)
		status = ST_OK;	/* datagrams are not acknowledged */
	if (status != ST_OK)
		return status;

	if (wr->op == OP_READ) {
		/* The region may have been deregistered while the lock was free. */
		if (!mr_local(pd, &wr->sge[0], access, &memory))
			return ST_INVALID_LKEY;
		memcpy(memory + wr->done, self->reply.data, request->length);
	}
	wr->done += request->length;
	return ST_OK;
}

static enum status transfer(struct requester *self, struct send_wr *wr)
{
	const union ibv_gid *destination = ah_gid(self->qp->ibv.pd, wr->ahn);
	struct request *request = &self->request;
	enum status status;

	self->destination = destination ? *destination : (union ibv_gid){ 0 };
	if (!destination)
		return ST_INVALID_AH;
	if (wr->length > (wr->op == OP_SEND ? MAX_MESSAGE : config.max_rdma))
		return ST_BAD_LENGTH;
	request->op = wr->op;
	request->has_imm = wr->has_imm;
	request->imm = wr->imm;
	request->qkey = wr->qkey;
	request->rkey = wr->rkey;
	request->remote_address = wr->remote_address;
	request->total = wr->length;
	do
		status = transfer_segment(self, wr);
	while (status == ST_OK && wr->done < wr->length);
	return status;
}

static void trace(const struct requester *self, const struct send_wr *wr, enum status status)
{
	static const char *const names[] = { "send", "read", "write" };
	bool sent = wr->op == OP_SEND && (status == ST_OK || status >= ST_REMOTE_BAD_ADDRESS);
	char head[2 * TRACED_BYTES + 1] = "";

	for (size_t i = 0; sent && i < wr->length && i < TRACED_BYTES; i++)
		sprintf(head + 2 * i, "%02x", self->request.data[i]);
	dprintf(config.trace_fd,
		"from=%016" PRIx64 ":%u to=%016" PRIx64 ":%u seq=%" PRIu64
		" op=%s%s length=%" PRIu64 " status=%d data=%s\n",
		be64toh(self->request.source_gid.global.interface_id), self->qp->ibv.qp_num,
		be64toh(self->destination.global.interface_id), wr->qpn, wr->sequence,
		names[wr->op], wr->has_imm ? "+imm" : "", wr->length, status, head);
}

static bool may_retry(const struct sim_qp *qp, struct send_wr *wr)
{
	return !qp->closing &&
	       (qp->rnr_retry == RNR_RETRY_FOREVER || wr->rnr_retries++ < qp->rnr_retry);
}

/* libefa reports a finished RDMA read as IBV_WC_SEND, and no length for any of these. */
static void complete(struct sim_qp *qp, struct send_wr *wr, enum status status)
{
	cq_push(qp->ibv.send_cq, &(struct completion){
		.qp = qp,
		.slots_used = &qp->send_slots_used,
		.wr_id = wr->wr_id,
		.status = status,
		.opcode = wr->op == OP_WRITE ? IBV_WC_RDMA_WRITE : IBV_WC_SEND,
	});
	free(wr);
}

/*
 * Hardware sends within microseconds, and programs that close right after
 * their last send rely on it.  So a closing QP still tries each request once,
 * unless that means waiting again for a peer that does not answer.
 */
void *requester_main(void *argument)
{
	struct sim_qp *qp = argument;
	struct requester self = { .qp = qp };
	bool abandon = false;
	struct send_wr *wr;

	for (size_t i = 0; i < CONNECTIONS; i++)
		self.connections[i].fd = -1;
	self.request.qp_type = qp->ibv.qp_type;
	self.request.unsolicited = qp->unsolicited;
	self.request.source_qpn = qp->ibv.qp_num;
	self.request.source_gid = device_of(qp->ibv.context)->gid;

	pthread_mutex_lock(&device_lock);
	while ((wr = await_work(qp))) {
		enum status status = abandon ? ST_UNRESPONSIVE : transfer(&self, wr);

		if (status == ST_REMOTE_RNR && may_retry(qp, wr)) {
			schedule(qp, wr, RNR_DELAY_NS);
			continue;
		}
		if (config.trace_fd >= 0 && !abandon)
			trace(&self, wr, status);
		complete(qp, wr, status);
		abandon = qp->closing && status == ST_UNRESPONSIVE;
	}
	pthread_mutex_unlock(&device_lock);

	for (size_t i = 0; i < CONNECTIONS; i++)
		disconnect(&self.connections[i]);
	return NULL;
}
