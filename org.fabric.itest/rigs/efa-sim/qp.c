/* The life of a queue pair: creation, state changes and destruction. */
#include "sim.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

enum { STACK_SIZE = 512 * 1024, RESERVED_STACKS = 8 };

/* struct efadv_qp_init_attr as far as it matters; older headers lack `flags`. */
struct dv_qp_attr {
	uint64_t comp_mask;
	uint32_t driver_qp_type;
	uint16_t flags;
};

static int check_attr(const struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;
	uint64_t ops = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
	bool srd = attr->qp_type == IBV_QPT_DRIVER;

	if (srd && (config.caps & EFADV_DEVICE_ATTR_CAPS_RDMA_READ))
		ops |= IBV_QP_EX_WITH_RDMA_READ;
	if (srd && (config.caps & DV_CAP_RDMA_WRITE))
		ops |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;

	if (attr->comp_mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS))
		return EOPNOTSUPP;
	if ((attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) && (attr->send_ops_flags & ~ops))
		return EOPNOTSUPP;
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd ||
	    !attr->send_cq || !attr->recv_cq || attr->srq)
		return EINVAL;
	if (cap->max_send_wr > config.max_send_wr || cap->max_send_sge > MAX_SEND_SGE ||
	    cap->max_inline_data > MAX_INLINE ||
	    cap->max_recv_sge < 1 || cap->max_recv_sge > MAX_RECV_SGE ||
	    cap->max_recv_wr > config.max_recv_descriptors / cap->max_recv_sge)
		return EINVAL;
	return 0;
}

/* The hardware rings are powers of two, so callers may get more than they asked for. */
static void round_up_capacity(struct ibv_qp_cap *cap)
{
	uint32_t sends = cap->max_send_wr < MIN_SEND_WR ? MIN_SEND_WR : cap->max_send_wr;
	uint32_t recvs = cap->max_recv_wr < 1 ? 1 : cap->max_recv_wr;

	cap->max_send_wr = power_of_two_at_least(sends);
	cap->max_recv_wr = power_of_two_at_least(recvs * cap->max_recv_sge) / cap->max_recv_sge;
}

static void stop_responder(struct sim_qp *qp)
{
	shutdown(qp->listen_fd, SHUT_RDWR);
	pthread_join(qp->responder, NULL);
}

static int start_thread(pthread_t *thread, void *(*body)(void *), void *argument)
{
	pthread_attr_t attr;
	int error;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	error = pthread_create(thread, &attr, body, argument);
	pthread_attr_destroy(&attr);
	return error;
}

static void *end_at_once(void *argument)
{
	return argument;
}

/*
 * Hardware needs no stacks, so a process that is short of address space should
 * not miss them.  glibc keeps those of ended threads for the next ones.
 */
void qp_reserve_stacks(void)
{
	pthread_t threads[RESERVED_STACKS];
	size_t count = 0;

	while (count < RESERVED_STACKS && !start_thread(&threads[count], end_at_once, NULL))
		count++;
	while (count)
		pthread_join(threads[--count], NULL);
}

/* The threads block all signals, which belong to the application (or its JVM). */
static int start_threads(struct sim_qp *qp)
{
	sigset_t all, previous;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	error = start_thread(&qp->responder, responder_main, qp);
	if (!error) {
		error = start_thread(&qp->requester, requester_main, qp);
		if (error)
			stop_responder(qp);
	}
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return error;
}

static int go_online(struct sim_qp *qp)
{
	const union ibv_gid *gid = &device_of(qp->ibv.context)->gid;

	qp->recvs = calloc(qp->cap.max_recv_wr, sizeof *qp->recvs);
	if (!qp->recvs)
		return ENOMEM;
	qp->number_fd = directory_claim_qpn(gid, &qp->ibv.qp_num);
	if (qp->number_fd < 0)
		return errno;
	qp->listen_fd = directory_listen(gid, qp->ibv.qp_num);
	if (qp->listen_fd < 0)
		return errno;
	qp->doorbell_fd = eventfd(0, EFD_CLOEXEC);
	if (qp->doorbell_fd < 0)
		return errno;
	qp->random_state = config.seed + qp->ibv.qp_num;
	return start_threads(qp);
}

/* The socket goes before the number, which another process may take at once. */
static void release(struct sim_qp *qp)
{
	if (qp->listen_fd >= 0) {
		directory_unlist(&device_of(qp->ibv.context)->gid, qp->ibv.qp_num);
		close(qp->listen_fd);
	}
	if (qp->number_fd >= 0)
		close(qp->number_fd);
	if (qp->doorbell_fd >= 0)
		close(qp->doorbell_fd);
	free(qp->recvs);
	free(qp);
}

static struct ibv_qp *create(struct ibv_context *context,
			     struct ibv_qp_init_attr_ex *attr, bool unsolicited)
{
	struct sim_qp *qp;
	int error = check_attr(attr);

	if (error)
		return fail(error);
	qp = calloc(1, sizeof *qp);
	if (!qp)
		return NULL;
	qp->ibv = (struct ibv_qp){
		.context = context,
		.qp_context = attr->qp_context,
		.pd = attr->pd,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.state = IBV_QPS_RESET,
		.qp_type = attr->qp_type,
	};
	qp->cap = attr->cap;
	round_up_capacity(&qp->cap);
	qp->extended = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	qp->signal_all = attr->sq_sig_all;
	qp->unsolicited = unsolicited;
	qp->rnr_retry = RNR_RETRY_FOREVER;
	qp->number_fd = qp->listen_fd = qp->doorbell_fd = -1;
	TAILQ_INIT(&qp->batch);
	TAILQ_INIT(&qp->sends);
	pthread_mutex_init(&qp->batch_lock, NULL);
	if (qp->extended)
		post_install_builders(&qp->ex, attr->send_ops_flags);

	error = go_online(qp);
	if (error) {
		release(qp);
		return fail(error);
	}
	pthread_mutex_lock(&device_lock);
	pd_of(attr->pd)->users++;
	LIST_INSERT_HEAD(&all_qps, qp, link);
	cq_attach(attr->send_cq);
	cq_attach(attr->recv_cq);
	pthread_mutex_unlock(&device_lock);
	attr->cap = qp->cap;
	ledger_note("+qp", qp, 0);
	return &qp->ibv;
}

struct ibv_qp *qp_create_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	return attr->qp_type == IBV_QPT_UD ? create(context, attr, false) : fail(EOPNOTSUPP);
}

struct ibv_qp *efadv_create_qp_ex(struct ibv_context *context,
				  struct ibv_qp_init_attr_ex *attr,
				  struct efadv_qp_init_attr *efa_attr, uint32_t size)
{
	uint16_t supported = config.caps & DV_CAP_UNSOLICITED ? DV_QP_UNSOLICITED : 0;
	struct dv_qp_attr dv = { 0 };

	memcpy(&dv, efa_attr, size < sizeof dv ? size : sizeof dv);
	if (attr->qp_type != IBV_QPT_DRIVER || dv.comp_mask ||
	    !HOLDS(struct dv_qp_attr, driver_qp_type, size))
		return fail(EINVAL);
	if (dv.driver_qp_type != EFADV_QP_DRIVER_TYPE_SRD || (dv.flags & ~supported))
		return fail(EOPNOTSUPP);
	return create(context, attr, dv.flags & DV_QP_UNSOLICITED);
}

static struct ibv_qp *create_plain(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = create(pd->context, &extended, false);

	attr->cap = extended.cap;
	return qp;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	return attr->qp_type == IBV_QPT_UD ? create_plain(pd, attr) : fail(EOPNOTSUPP);
}

struct ibv_qp *efadv_create_driver_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
				      uint32_t driver_qp_type)
{
	if (attr->qp_type != IBV_QPT_DRIVER)
		return fail(EINVAL);
	if (driver_qp_type != EFADV_QP_DRIVER_TYPE_SRD)
		return fail(EOPNOTSUPP);
	return create_plain(pd, attr);
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	return qp_of(qp)->extended ? &qp_of(qp)->ex : NULL;
}

static int check_transition(const struct ibv_qp *qp, enum ibv_qp_state to, int mask)
{
	static const struct {
		enum ibv_qp_state from, to;
		int required, optional;
	} steps[] = {
		{ IBV_QPS_RESET, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0 },
		{ IBV_QPS_INIT, IBV_QPS_INIT, 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY },
		{ IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY },
		{ IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_QKEY | IBV_QP_RNR_RETRY },
		{ IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_QKEY },
	};

	if (qp->qp_type == IBV_QPT_UD && (mask & IBV_QP_RNR_RETRY))
		return EINVAL;
	for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
		if (steps[i].from == qp->state && steps[i].to == to &&
		    (mask & ~(IBV_QP_STATE | steps[i].optional)) == steps[i].required)
			return 0;
	return EINVAL;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state to;
	int error;

	if ((mask & IBV_QP_QKEY) && (attr->qkey & 0x80000000))
		return EPERM;	/* the upper half of the Q_Key range is privileged */
	if (((mask & IBV_QP_PORT) && attr->port_num != 1) ||
	    ((mask & IBV_QP_PKEY_INDEX) && attr->pkey_index) ||
	    ((mask & IBV_QP_RNR_RETRY) && attr->rnr_retry > RNR_RETRY_FOREVER))
		return EINVAL;

	pthread_mutex_lock(&device_lock);
	to = mask & IBV_QP_STATE ? attr->qp_state : qp->state;
	error = check_transition(qp, to, mask);
	if (!error) {
		qp->state = to;
		if (mask & IBV_QP_QKEY)
			qp_of(qp)->qkey = attr->qkey;
		if (mask & IBV_QP_RNR_RETRY)
			qp_of(qp)->rnr_retry = attr->rnr_retry;
	}
	pthread_mutex_unlock(&device_lock);
	return error;
}

int ibv_query_qp(struct ibv_qp *handle, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init)
{
	const struct sim_qp *qp = qp_of(handle);

	*attr = (struct ibv_qp_attr){
		.qp_state = handle->state,
		.cur_qp_state = handle->state,
		.qkey = qp->qkey,
		.cap = qp->cap,
		.port_num = 1,
		.rnr_retry = qp->rnr_retry,
	};
	*init = (struct ibv_qp_init_attr){
		.qp_context = handle->qp_context,
		.send_cq = handle->send_cq,
		.recv_cq = handle->recv_cq,
		.cap = qp->cap,
		.qp_type = handle->qp_type,
		.sq_sig_all = qp->signal_all,
	};
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *handle)
{
	struct sim_qp *qp = qp_of(handle);

	pthread_mutex_lock(&device_lock);
	LIST_REMOVE(qp, link);
	qp->closing = true;
	requester_wake(qp);
	pthread_mutex_unlock(&device_lock);
	pthread_join(qp->requester, NULL);
	stop_responder(qp);

	pthread_mutex_lock(&device_lock);
	cq_detach(handle->send_cq, qp);
	cq_detach(handle->recv_cq, qp);
	pd_of(handle->pd)->users--;
	pthread_mutex_unlock(&device_lock);
	ledger_note("-qp", qp, 0);
	release(qp);
	return 0;
}
