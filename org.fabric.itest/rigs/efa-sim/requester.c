/*
 * The sending half of a QP.  A work request that is due joins the line of its
 * destination.  Each line has one segment in flight, so a silent destination
 * holds up no other.  Reordering and RNR retries are both just later due times.
 */
#include "sim.h"

#include <endian.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

enum {
	NS_PER_MS = 1000 * 1000,
	NS_PER_SECOND = 1000 * NS_PER_MS,
	REORDER_SPAN_NS = NS_PER_MS / 2,
	RNR_DELAY_NS = NS_PER_MS,
	CLOSING_PATIENCE_MS = 300,
	KEPT_LINES = 16,	/* more are opened only while all of these are busy */
	TRACED_BYTES = 96,
};

/* The first request of a line is in flight. */
struct line {
	union ibv_gid gid;
	uint32_t qpn;
	int fd;
	struct send_list waiting;
	uint64_t sent_ns;
	uint8_t head[TRACED_BYTES];
};

struct requester {
	struct sim_qp *qp;
	struct line **lines;
	struct pollfd *watched;	/* one for each line, then the doorbell */
	size_t line_count, next_victim;
	struct request request;
	struct reply reply;
};

static void *checked(void *memory)
{
	if (!memory) {
		perror("efa-sim: requester");
		abort();
	}
	return memory;
}

void requester_wake(struct sim_qp *qp)
{
	if (qp->requester_sleeps)
		eventfd_write(qp->doorbell_fd, 1);
	qp->requester_sleeps = false;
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
}

void requester_submit(struct sim_qp *qp, struct send_wr *wr)
{
	bool shuffle = config.reorder && qp->ibv.qp_type == IBV_QPT_DRIVER;

	qp->send_slots_used++;
	wr->sequence = qp->sends_posted++;
	schedule(qp, wr, shuffle ? rand_r(&qp->random_state) % REORDER_SPAN_NS : 0);
	requester_wake(qp);
}

/* Lines and their sockets. */

static void disconnect(struct line *line)
{
	if (line->fd >= 0)
		close(line->fd);
	line->fd = -1;
}

static struct line *spare_line(struct requester *self)
{
	struct line *line;

	for (size_t i = 0; self->line_count >= KEPT_LINES && i < self->line_count; i++) {
		line = self->lines[self->next_victim++ % self->line_count];
		if (TAILQ_EMPTY(&line->waiting)) {
			disconnect(line);
			return line;
		}
	}
	line = checked(calloc(1, sizeof *line));
	line->fd = -1;
	TAILQ_INIT(&line->waiting);
	self->lines = checked(reallocarray(self->lines, self->line_count + 1, sizeof line));
	self->watched = checked(reallocarray(self->line_count ? self->watched : NULL,
					     self->line_count + 2, sizeof *self->watched));
	return self->lines[self->line_count++] = line;
}

static struct line *line_to(struct requester *self, const union ibv_gid *gid, uint32_t qpn)
{
	struct line *line;

	for (size_t i = 0; i < self->line_count; i++) {
		line = self->lines[i];
		if (line->qpn == qpn && !memcmp(&line->gid, gid, sizeof *gid))
			return line;
	}
	line = spare_line(self);
	line->gid = *gid;
	line->qpn = qpn;
	return line;
}

static enum status broken(struct line *line, int error)
{
	disconnect(line);
	switch (error) {
	case EAGAIN:
		return ST_UNRESPONSIVE;
	case ENOENT:
	case ECONNREFUSED:
	case ECONNRESET:
	case EPIPE:
		return directory_has_device(&line->gid) ? ST_REMOTE_BAD_QPN : ST_UNREACHABLE;
	default:
		fprintf(stderr, "efa-sim: cannot reach QP %u: %s\n", line->qpn, strerror(error));
		return ST_INTERNAL;
	}
}

/* An open socket may lead to a QP that has gone and whose number has a new owner. */
static enum status transmit(struct line *line, const struct request *request)
{
	size_t size = offsetof(struct request, data) +
		      (request->op == OP_READ ? 0 : request->length);

	line->sent_ns = now_ns();
	if (line->fd >= 0 && send(line->fd, request, size, MSG_NOSIGNAL) >= 0)
		return ST_OK;
	disconnect(line);
	line->fd = directory_connect(&line->gid, line->qpn);
	if (line->fd >= 0 && send(line->fd, request, size, MSG_NOSIGNAL) >= 0)
		return ST_OK;
	return broken(line, errno);
}

/* Segments; device_lock is held except around the socket calls. */

static uint32_t segment_length(const struct send_wr *wr)
{
	return wr->length - wr->done < SEGMENT_SIZE ? wr->length - wr->done : SEGMENT_SIZE;
}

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

static enum status send_segment(struct requester *self, struct line *line, struct send_wr *wr)
{
	struct ibv_pd *pd = self->qp->ibv.pd;
	struct request *request = &self->request;
	unsigned access = wr->op == OP_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
	enum status status;
	uint8_t *memory;

	if (self->qp->stopped)
		return ST_FLUSHED;
	if (port_is_down)
		return ST_UNRESPONSIVE;
	if (!ah_gid(pd, wr->ahn))
		return ST_INVALID_AH;
	if (wr->length > (wr->op == OP_SEND ? MAX_MESSAGE : config.max_rdma))
		return ST_BAD_LENGTH;
	if (wr->op == OP_SEND ? !gather(pd, wr, request->data) :
				!mr_local(pd, &wr->sge[0], access, &memory))
		return ST_INVALID_LKEY;
	request->op = wr->op;
	request->has_imm = wr->has_imm;
	request->imm = wr->imm;
	request->qkey = wr->qkey;
	request->rkey = wr->rkey;
	request->remote_address = wr->remote_address;
	request->total = wr->length;
	request->offset = wr->done;
	request->length = segment_length(wr);
	if (wr->op == OP_WRITE && !mr_copy(request->data, memory + wr->done, request->length))
		return ST_INVALID_LKEY;
	memcpy(line->head, request->data, sizeof line->head);

	pthread_mutex_unlock(&device_lock);
	status = transmit(line, request);
	pthread_mutex_lock(&device_lock);
	return status;
}

static enum status take_reply(struct requester *self, struct line *line, struct send_wr *wr)
{
	enum status status;
	uint8_t *memory;
	ssize_t size;

	pthread_mutex_unlock(&device_lock);
	size = recv(line->fd, &self->reply, sizeof self->reply, MSG_DONTWAIT);
	status = size > 0 ? self->reply.status : broken(line, size ? errno : ECONNRESET);
	pthread_mutex_lock(&device_lock);
	if (status != ST_OK)
		return status;

	if (wr->op == OP_READ) {
		/* The region may have been deregistered meanwhile. */
		if (!mr_local(self->qp->ibv.pd, &wr->sge[0], IBV_ACCESS_LOCAL_WRITE, &memory) ||
		    !mr_copy(memory + wr->done, self->reply.data, segment_length(wr)))
			return ST_INVALID_LKEY;
	}
	wr->done += segment_length(wr);
	return ST_OK;
}

/* Work requests. */

static void trace(const struct requester *self, const struct line *line,
		  const struct send_wr *wr, enum status status)
{
	static const char *const names[] = { "send", "read", "write" };
	bool sent = wr->op == OP_SEND && status != ST_UNRESPONSIVE &&
		    (status == ST_OK || status >= ST_REMOTE_BAD_ADDRESS);
	char head[2 * TRACED_BYTES + 1] = "";

	for (size_t i = 0; sent && i < wr->length && i < TRACED_BYTES; i++)
		sprintf(head + 2 * i, "%02x", line->head[i]);
	dprintf(config.trace_fd,
		"from=%016" PRIx64 ":%u to=%016" PRIx64 ":%u seq=%" PRIu64
		" op=%s%s length=%" PRIu64 " status=%d data=%s\n",
		be64toh(self->request.source_gid.global.interface_id), self->qp->ibv.qp_num,
		be64toh(line->gid.global.interface_id), wr->qpn, wr->sequence,
		names[wr->op], wr->has_imm ? "+imm" : "", wr->length, status, head);
}

static bool may_retry(const struct sim_qp *qp, struct send_wr *wr)
{
	return !qp->closing &&
	       (qp->rnr_retry == RNR_RETRY_FOREVER || wr->rnr_retries++ < qp->rnr_retry);
}

/* libefa reports a finished RDMA read as IBV_WC_SEND, and no length for any of these. */
static void finish_first(struct requester *self, struct line *line, enum status status)
{
	struct send_wr *wr = TAILQ_FIRST(&line->waiting);
	struct sim_qp *qp = self->qp;

	TAILQ_REMOVE(&line->waiting, wr, link);
	if (qp->ibv.qp_type == IBV_QPT_UD && status >= ST_REMOTE_BAD_ADDRESS)
		status = ST_OK;	/* datagrams are not acknowledged */
	if (status == ST_REMOTE_RNR && may_retry(qp, wr)) {
		schedule(qp, wr, RNR_DELAY_NS);
		return;
	}
	if (config.trace_fd >= 0)
		trace(self, line, wr, status);
	cq_push(qp->ibv.send_cq, &(struct completion){
		.qp = qp,
		.slots_used = &qp->send_slots_used,
		.wr_id = wr->wr_id,
		.status = status,
		.opcode = wr->op == OP_WRITE ? IBV_WC_RDMA_WRITE : IBV_WC_SEND,
	});
	free(wr);
}

/* Puts a segment in flight, unless no request is left that can be sent. */
static void advance(struct requester *self, struct line *line)
{
	struct send_wr *wr;
	enum status status;

	while ((wr = TAILQ_FIRST(&line->waiting)) && (status = send_segment(self, line, wr)) != ST_OK)
		finish_first(self, line, status);
}

static void start_due_requests(struct requester *self)
{
	struct sim_qp *qp = self->qp;
	uint64_t now = now_ns();
	struct send_wr *wr;

	while ((wr = TAILQ_FIRST(&qp->sends)) && (qp->closing || wr->due_ns <= now)) {
		const union ibv_gid *gid = ah_gid(qp->ibv.pd, wr->ahn);
		struct line *line = line_to(self, gid ? gid : &(union ibv_gid){ 0 }, wr->qpn);

		TAILQ_REMOVE(&qp->sends, wr, link);
		TAILQ_INSERT_TAIL(&line->waiting, wr, link);
		if (TAILQ_FIRST(&line->waiting) == wr)
			advance(self, line);
	}
}

/*
 * Hardware sends within microseconds, and programs that close right after
 * their last send rely on it.  So a closing QP still tries each request once,
 * but does not wait long for a destination that is silent.
 */
static uint64_t deadline_of(const struct requester *self, const struct line *line)
{
	bool hurried = self->qp->closing && config.timeout_ms > CLOSING_PATIENCE_MS;

	return line->sent_ns + (uint64_t)(hurried ? CLOSING_PATIENCE_MS : config.timeout_ms) * NS_PER_MS;
}

static void serve(struct requester *self, struct line *line, bool readable, uint64_t polled_ns)
{
	struct send_wr *wr = TAILQ_FIRST(&line->waiting);

	if (!wr) {
		if (readable)
			disconnect(line);	/* its QP has gone */
	} else if (readable) {
		enum status status = take_reply(self, line, wr);

		if (status != ST_OK || wr->done == wr->length) {
			finish_first(self, line, status);
		} else {
			/* A long RDMA does not hold up the packets behind it. */
			TAILQ_REMOVE(&line->waiting, wr, link);
			TAILQ_INSERT_TAIL(&line->waiting, wr, link);
		}
		advance(self, line);
	} else if (polled_ns >= deadline_of(self, line)) {
		disconnect(line);
		while (!TAILQ_EMPTY(&line->waiting))
			finish_first(self, line, ST_UNRESPONSIVE);
	}
}

/* Sleeps until there is something to do.  Returns false once the QP is closing and nothing is left. */
static bool await_work(struct requester *self, uint64_t now)
{
	struct sim_qp *qp = self->qp;
	struct send_wr *next = TAILQ_FIRST(&qp->sends);
	uint64_t until = !next ? UINT64_MAX : qp->closing ? now : next->due_ns, left;
	eventfd_t rings;

	for (size_t i = 0; i < self->line_count; i++) {
		struct line *line = self->lines[i];

		self->watched[i] = (struct pollfd){ .fd = line->fd, .events = POLLIN };
		if (!TAILQ_EMPTY(&line->waiting) && deadline_of(self, line) < until)
			until = deadline_of(self, line);
	}
	if (qp->closing && until == UINT64_MAX)
		return false;
	self->watched[self->line_count] = (struct pollfd){ .fd = qp->doorbell_fd, .events = POLLIN };
	left = until > now ? until - now : 0;

	qp->requester_sleeps = true;
	pthread_mutex_unlock(&device_lock);
	ppoll(self->watched, self->line_count + 1,
	      until == UINT64_MAX ? NULL : &(struct timespec){ left / NS_PER_SECOND, left % NS_PER_SECOND }, NULL);
	if (self->watched[self->line_count].revents)
		eventfd_read(qp->doorbell_fd, &rings);
	pthread_mutex_lock(&device_lock);
	qp->requester_sleeps = false;
	return true;
}

void *requester_main(void *argument)
{
	struct sim_qp *qp = argument;
	struct pollfd doorbell_alone;
	struct requester self = { .qp = qp, .watched = &doorbell_alone };

	self.request.qp_type = qp->ibv.qp_type;
	self.request.unsolicited = qp->unsolicited;
	self.request.source_qpn = qp->ibv.qp_num;
	self.request.source_gid = device_of(qp->ibv.context)->gid;

	/* Silence is judged by the time before a poll, so a pause of this process is not held against a peer. */
	pthread_mutex_lock(&device_lock);
	for (uint64_t now = now_ns(); await_work(&self, now); now = now_ns()) {
		for (size_t i = 0; i < self.line_count; i++)
			serve(&self, self.lines[i], self.watched[i].revents, now);
		start_due_requests(&self);
	}
	pthread_mutex_unlock(&device_lock);

	for (size_t i = 0; i < self.line_count; i++) {
		disconnect(self.lines[i]);
		free(self.lines[i]);
	}
	free(self.lines);
	if (self.line_count)
		free(self.watched);
	return NULL;
}
