/*
 * Tests what a well-behaved libfabric never provokes: error completions, RNR
 * and the limits.  It uses the public verbs API only.  `check` runs it with two
 * devices, a short timeout, and limits that match the constants below.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <infiniband/efadv.h>

#define CHECK(condition) \
	((condition) ? (void)0 : \
	 (fprintf(stderr, "selftest.c:%d: failed: %s\n", __LINE__, #condition), exit(1)))

enum { QKEY = 0x1234, SIZE = 200000, DEPTH = 32, QP_LIMIT = 4, FOREVER = 7 };

struct end {
	struct ibv_pd *pd;
	struct ibv_cq_ex *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_ah *ah;	/* where this end sends */
	uint32_t peer_qpn;
	union ibv_gid gid;
	uint8_t memory[SIZE];
};

struct result {
	uint64_t id;
	unsigned status, opcode, length, imm, ahn;
	bool has_gid;
	union ibv_gid gid;
};

static struct ibv_qp *create_qp(struct end *end, enum ibv_qp_type type)
{
	struct efadv_qp_init_attr dv = { .driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD };
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = ibv_cq_ex_to_cq(end->cq),
		.recv_cq = ibv_cq_ex_to_cq(end->cq),
		.cap = { DEPTH, DEPTH, 2, 1, 32 },
		.qp_type = type,
		.sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
	};

	if (type == IBV_QPT_UD)
		return ibv_create_qp_ex(end->pd->context, &attr);
	attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_RDMA_WRITE |
			       IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
	return efadv_create_qp_ex(end->pd->context, &attr, &dv, sizeof dv);
}

static void start_qp(struct end *end, enum ibv_qp_type type, int rnr_retry)
{
	struct ibv_qp_attr attr = { .qkey = QKEY, .port_num = 1, .rnr_retry = rnr_retry };

	CHECK(end->qp = create_qp(end, type));
	attr.qp_state = IBV_QPS_INIT;
	CHECK(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE) == EINVAL);
	CHECK(!ibv_modify_qp(end->qp, &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	CHECK(!ibv_modify_qp(end->qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	CHECK(!ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN |
					     (type == IBV_QPT_UD ? 0 : IBV_QP_RNR_RETRY)));
}

static struct end *open_end(int device, enum ibv_qp_type type, int rnr_retry)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct efadv_cq_init_attr dv = { .wc_flags = EFADV_WC_EX_WITH_SGID };
	struct ibv_cq_init_attr_ex attr = { .cqe = 2 * DEPTH, .wc_flags = IBV_WC_STANDARD_FLAGS };
	struct end *end = calloc(1, sizeof *end);
	struct ibv_context *context;

	CHECK(end && list && list[0] && list[1] && (context = ibv_open_device(list[device])));
	ibv_free_device_list(list);
	CHECK(!ibv_query_gid(context, 1, 0, &end->gid));
	CHECK(end->pd = ibv_alloc_pd(context));
	CHECK(attr.channel = ibv_create_comp_channel(context));
	CHECK(end->cq = efadv_create_cq(context, &attr, &dv, sizeof dv));
	CHECK(end->mr = ibv_reg_mr(end->pd, end->memory, SIZE, IBV_ACCESS_LOCAL_WRITE |
				   IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE));
	start_qp(end, type, rnr_retry);
	return end;
}

static void close_end(struct end *end)
{
	struct ibv_context *context = end->pd->context;
	struct ibv_comp_channel *channel = end->cq->channel;

	CHECK(ibv_dealloc_pd(end->pd) == EBUSY);
	CHECK(ibv_destroy_cq(ibv_cq_ex_to_cq(end->cq)) == EBUSY);
	CHECK(!ibv_destroy_qp(end->qp) && !ibv_destroy_cq(ibv_cq_ex_to_cq(end->cq)));
	CHECK(!ibv_dereg_mr(end->mr) && (!end->ah || !ibv_destroy_ah(end->ah)));
	CHECK(!ibv_destroy_comp_channel(channel) && !ibv_dealloc_pd(end->pd));
	CHECK(!ibv_close_device(context));
	free(end);
}

static void aim(struct end *end, union ibv_gid gid, uint32_t qpn)
{
	struct ibv_ah_attr attr = { .grh.dgid = gid, .is_global = 1, .port_num = 1 };

	CHECK(!end->ah || !ibv_destroy_ah(end->ah));
	CHECK(end->ah = ibv_create_ah(end->pd, &attr));
	end->peer_qpn = qpn;
}

static struct result await(struct end *end)
{
	struct ibv_cq_ex *cq = end->cq;
	struct result result;
	int error;

	while ((error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 })))
		CHECK(error == ENOENT);
	result = (struct result){
		.id = cq->wr_id,
		.status = ibv_wc_read_vendor_err(cq),
		.opcode = ibv_wc_read_opcode(cq),
		.length = ibv_wc_read_byte_len(cq),
		.imm = ibv_wc_read_imm_data(cq),
		.ahn = ibv_wc_read_slid(cq),
	};
	result.has_gid = !efadv_wc_read_sgid(efadv_cq_from_ibv_cq_ex(cq), &result.gid);
	CHECK((cq->status == IBV_WC_SUCCESS) == (result.status == 0));
	ibv_end_poll(cq);
	return result;
}

static void post_recv(struct end *end, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)end->memory, length, end->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = length, .sg_list = &sge, .num_sge = 1 }, *bad;

	CHECK(!ibv_post_recv(end->qp, &wr, &bad));
}

static struct ibv_qp_ex *begin(struct end *end)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);

	ibv_wr_start(qp);
	return qp;
}

/* Finishes the request begun on `end` and returns its vendor_err. */
static unsigned finish(struct end *end, uint32_t lkey, uint32_t length, uint32_t qkey)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(end->qp);

	ibv_wr_set_sge(qp, lkey, (uintptr_t)end->memory, length);
	ibv_wr_set_ud_addr(qp, end->ah, end->peer_qpn, qkey);
	CHECK(!ibv_wr_complete(qp));
	return await(end).status;
}

static unsigned send_with(struct end *end, uint32_t lkey, uint32_t length, uint32_t qkey)
{
	ibv_wr_send(begin(end));
	return finish(end, lkey, length, qkey);
}

static unsigned send_bytes(struct end *end, uint32_t length)
{
	return send_with(end, end->mr->lkey, length, QKEY);
}

static unsigned write_all(struct end *end, uint32_t rkey, void *target)
{
	ibv_wr_rdma_write(begin(end), rkey, (uintptr_t)target);
	return finish(end, end->mr->lkey, SIZE, QKEY);
}

static int post_inline(struct end *end, size_t length)
{
	char text[33] = "inline";
	struct ibv_qp_ex *qp = begin(end);

	ibv_wr_send_imm(qp, 0xabcd);
	ibv_wr_set_inline_data(qp, text, length);
	ibv_wr_set_ud_addr(qp, end->ah, end->peer_qpn, QKEY);
	return ibv_wr_complete(qp);
}

static void test_source_address(struct end *a, struct end *b)
{
	struct efadv_ah_attr attr;
	struct result got;

	post_recv(b, 100);
	CHECK(post_inline(a, 33) == EINVAL && !post_inline(a, 7) && await(a).status == 0);
	got = await(b);
	CHECK(got.id == 100 && got.length == 7 && got.imm == 0xabcd);
	CHECK(!strcmp((char *)b->memory, "inline"));
	CHECK(got.ahn == 0xffff && got.has_gid && !memcmp(&got.gid, &a->gid, sizeof got.gid));
	CHECK(write_all(a, b->mr->rkey, b->memory) == 14);

	aim(b, a->gid, a->qp->qp_num);
	CHECK(!efadv_query_ah(b->ah, &attr, sizeof attr));
	post_recv(b, 8928);
	CHECK(send_bytes(a, 8928) == 0);
	got = await(b);
	CHECK(got.length == 8928 && got.ahn == attr.ahn && !got.has_gid);
}

static void test_send_errors(struct end *a, struct end *b)
{
	union ibv_gid nowhere = b->gid;

	CHECK(send_bytes(a, 10) == 10);
	CHECK(send_bytes(a, 8929) == 6);
	CHECK(send_with(a, a->mr->rkey, 10, QKEY) == 5);
	CHECK(send_with(a, b->mr->lkey, 10, QKEY) == 5);
	CHECK(send_with(a, a->mr->lkey, 10, QKEY + 1) == 9);
	post_recv(b, 9);
	CHECK(send_bytes(a, 10) == 11 && await(b).status == 6);
	aim(a, b->gid, QP_LIMIT - 1);
	CHECK(send_bytes(a, 10) == 9);
	nowhere.raw[8] ^= 1;
	aim(a, nowhere, 0);
	CHECK(send_bytes(a, 10) == 15);
	aim(a, b->gid, b->qp->qp_num);
}

static void test_rdma(struct end *a, struct end *b)
{
	struct ibv_mr *readable = ibv_reg_mr(b->pd, b->memory, SIZE, IBV_ACCESS_REMOTE_READ);
	uint32_t stale;
	struct result got;

	CHECK(readable);
	stale = readable->rkey;
	for (int i = 0; i < SIZE; i++)
		a->memory[i] = i % 251;
	CHECK(write_all(a, b->mr->lkey, b->memory) == 7);
	CHECK(write_all(a, b->mr->rkey, b->memory + 1) == 7);
	CHECK(write_all(a, readable->rkey, b->memory) == 7 && b->memory[SIZE / 2] == 0);

	ibv_wr_rdma_write_imm(begin(a), b->mr->rkey, (uintptr_t)b->memory, 5);
	CHECK(finish(a, a->mr->lkey, SIZE, QKEY) == 10);
	post_recv(b, 0);
	ibv_wr_rdma_write_imm(begin(a), b->mr->rkey, (uintptr_t)b->memory, 5);
	CHECK(finish(a, a->mr->lkey, SIZE, QKEY) == 0 && !memcmp(a->memory, b->memory, SIZE));
	got = await(b);
	CHECK(got.opcode == IBV_WC_RECV_RDMA_WITH_IMM && got.length == SIZE && got.imm == 5);

	memset(a->memory, 0, SIZE);
	ibv_wr_rdma_read(begin(a), readable->rkey, (uintptr_t)b->memory);
	CHECK(finish(a, a->mr->lkey, SIZE, QKEY) == 0 && !memcmp(a->memory, b->memory, SIZE));
	CHECK(!ibv_dereg_mr(readable));
	ibv_wr_rdma_read(begin(a), stale, (uintptr_t)b->memory);
	CHECK(finish(a, a->mr->lkey, SIZE, QKEY) == 7);
	CHECK(!ibv_reg_mr(b->pd, b->memory, SIZE, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL);
}

static void test_limits(struct end *a, struct end *b)
{
	struct ibv_cq *cq = ibv_cq_ex_to_cq(a->cq);
	struct ibv_qp_init_attr deep = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_UD };
	struct efadv_device_attr attr;
	struct rlimit limit;
	struct ibv_mr *third;

	CHECK(!efadv_query_device(a->pd->context, &attr, sizeof attr));
	CHECK(attr.max_rdma_size == SIZE && attr.max_sq_wr == DEPTH && attr.max_rq_wr == DEPTH);
	ibv_wr_rdma_write(begin(a), b->mr->rkey, (uintptr_t)b->memory);
	CHECK(finish(a, a->mr->lkey, SIZE + 1, QKEY) == 6);
	deep.cap = (struct ibv_qp_cap){ DEPTH + 1, DEPTH, 1, 1, 0 };
	CHECK(!ibv_create_qp(a->pd, &deep) && errno == EINVAL);
	deep.cap = (struct ibv_qp_cap){ DEPTH, DEPTH, 1, 2, 0 };
	CHECK(!ibv_create_qp(a->pd, &deep) && errno == EINVAL);

	/* Room for three regions, of which the two ends have one each. */
	CHECK(!getrlimit(RLIMIT_MEMLOCK, &limit));
	limit.rlim_cur = 4 * SIZE - 1;
	CHECK(!setrlimit(RLIMIT_MEMLOCK, &limit));
	for (int round = 0; round < 2; round++) {
		CHECK(third = ibv_reg_mr(a->pd, a->memory, SIZE, 0));
		CHECK(!ibv_reg_mr(a->pd, a->memory, SIZE, 0) && errno == ENOMEM);
		CHECK(!ibv_dereg_mr(third));
	}
}

/* `patient` retries for ever, so its queue fills up until `other` posts buffers. */
static void test_full_queue_and_events(struct end *patient, struct end *other)
{
	struct pollfd event = { .fd = other->cq->channel->fd, .events = POLLIN };
	struct ibv_cq *cq;
	void *context;

	CHECK(!ibv_req_notify_cq(ibv_cq_ex_to_cq(other->cq), 0));
	for (int i = 0; i < DEPTH; i++)
		CHECK(!post_inline(patient, 1));
	CHECK(post_inline(patient, 1) == ENOMEM && poll(&event, 1, 50) == 0);
	for (int i = 0; i < DEPTH; i++)
		post_recv(other, 1);
	CHECK(!ibv_get_cq_event(other->cq->channel, &cq, &context));
	CHECK(cq == ibv_cq_ex_to_cq(other->cq));
	ibv_ack_cq_events(cq, 1);
	for (int i = 0; i < DEPTH; i++)
		CHECK(await(patient).status == 0 && await(other).status == 0);
	CHECK(poll(&event, 1, 0) == 0);
}

static void test_number_reuse(struct end *a, struct end *b)
{
	post_recv(b, 10);
	CHECK(send_bytes(a, 10) == 0 && !ibv_destroy_qp(b->qp));
	CHECK(ibv_start_poll(b->cq, &(struct ibv_poll_cq_attr){ 0 }) == EINVAL);
	start_qp(b, IBV_QPT_DRIVER, 0);
	post_recv(b, 10);
	CHECK(b->qp->qp_num == a->peer_qpn && send_bytes(a, 10) == 0 && await(b).status == 0);
}

static void test_datagrams(void)
{
	struct end *a = open_end(0, IBV_QPT_UD, 0), *b = open_end(1, IBV_QPT_UD, 0);

	aim(a, b->gid, b->qp->qp_num);
	CHECK(send_bytes(a, 10) == 0);	/* dropped without a word */
	post_recv(b, 100);
	CHECK(!post_inline(a, 7) && await(b).length == 47);
	CHECK(!strcmp((char *)b->memory + 40, "inline"));
	close_end(a);
	close_end(b);
}

/* A child takes all but one QP of device 1, then stops and is finally killed. */
static void test_other_process(void)
{
	pid_t child = fork();
	struct end *a, *b;
	int state;

	CHECK(child >= 0);
	if (child == 0) {
		b = open_end(1, IBV_QPT_DRIVER, 0);
		for (int i = 2; i < QP_LIMIT; i++)
			CHECK(create_qp(b, IBV_QPT_DRIVER));
		raise(SIGSTOP);
		_exit(1);
	}
	CHECK(waitpid(child, &state, WUNTRACED) == child && WIFSTOPPED(state));
	a = open_end(0, IBV_QPT_DRIVER, 0);
	b = open_end(1, IBV_QPT_DRIVER, 0);
	aim(a, b->gid, 0);

	bool refused = !create_qp(b, IBV_QPT_DRIVER) && errno == ENOMEM;

	/* The silent destination holds up no other, whose completion comes first. */
	CHECK(!post_inline(a, 1));
	a->peer_qpn = b->qp->qp_num;
	post_recv(b, 10);
	unsigned meanwhile = send_bytes(a, 10), while_stopped = await(a).status;

	a->peer_qpn = 0;
	CHECK(!kill(child, SIGKILL) && waitpid(child, &state, 0) == child);
	CHECK(refused && meanwhile == 0 && while_stopped == 13 && send_bytes(a, 10) == 9);
	close_end(b);
	b = open_end(1, IBV_QPT_DRIVER, 0);
	CHECK(b->qp->qp_num == 0);
	close_end(a);
	close_end(b);
}

int main(void)
{
	struct end *a, *b;

	test_other_process();	/* first, to fork before there are threads */
	test_datagrams();

	a = open_end(0, IBV_QPT_DRIVER, 3);
	b = open_end(1, IBV_QPT_DRIVER, FOREVER);
	aim(a, b->gid, b->qp->qp_num);
	test_source_address(a, b);
	test_send_errors(a, b);
	test_rdma(a, b);
	test_limits(a, b);
	test_full_queue_and_events(b, a);
	test_number_reuse(a, b);
	close_end(a);
	close_end(b);
	return 0;
}
