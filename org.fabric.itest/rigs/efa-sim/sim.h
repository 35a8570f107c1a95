/*
 * Internal declarations of the emulated EFA device.
 *
 * Each queue pair (QP) owns two threads that play the part of the hardware:
 * the requester executes send work requests, and the responder serves the
 * requests of other QPs.  One process-wide lock guards all device state; it is
 * never held while waiting for another thread or process.
 */
#ifndef EFA_SIM_H
#define EFA_SIM_H

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/efadv.h>
#include <infiniband/verbs.h>

#define OWNER(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))
/* Does a caller's structure of `size` bytes reach as far as `member`? */
#define HOLDS(type, member, size) \
	((size) >= offsetof(type, member) + sizeof(((type *)0)->member))

/* Device limits.  Settings can lower the largest RDMA and the two queue depths. */
enum {
	MAX_DEVICES = 32,
	MAX_MESSAGE = 8928,
	MAX_INLINE = 32,
	MAX_RDMA = 1 << 30,
	MIN_SEND_WR = 32,
	MAX_SEND_WR = 4096,
	MAX_RECV_DESCRIPTORS = 32768,
	MAX_SEND_SGE = 2,
	MAX_RECV_SGE = 3,
	MAX_RDMA_SGE = 1,
	MAX_CQE = 1 << 20,
	MAX_MR = 1 << 18,
	MAX_AH = 1 << 14,
	UNKNOWN_AHN = 0xffff,
	GRH_SIZE = 40,
	RNR_RETRY_FOREVER = 7,
};

/* efadv ABI values that older rdma-core headers do not have. */
enum {
	DV_CAP_RDMA_WRITE = 1 << 3,
	DV_CAP_UNSOLICITED = 1 << 4,
	DV_WC_WITH_UNSOLICITED = 1 << 1,
	DV_QP_UNSOLICITED = 1 << 0,
};

/* Completion statuses of the device, which callers see as vendor_err. */
enum status {
	ST_OK = 0,
	ST_FLUSHED = 1,
	ST_INTERNAL = 2,
	ST_INVALID_AH = 4,
	ST_INVALID_LKEY = 5,
	ST_BAD_LENGTH = 6,
	ST_REMOTE_BAD_ADDRESS = 7,
	ST_REMOTE_BAD_QPN = 9,
	ST_REMOTE_RNR = 10,
	ST_REMOTE_BAD_LENGTH = 11,
	ST_REMOTE_BAD_STATUS = 12,
	ST_UNRESPONSIVE = 13,
	ST_REMOTE_UNKNOWN_PEER = 14,
	ST_UNREACHABLE = 15,
	ST_REMOTE_FEATURE_MISMATCH = 18,
};

enum operation { OP_SEND, OP_READ, OP_WRITE };

struct config {
	const char *directory;
	const char *host;
	const char *faults;
	unsigned devices;
	unsigned max_qp;
	unsigned max_ah;
	unsigned ah_lag_ms;
	unsigned reports_gid;
	unsigned max_rdma;
	unsigned max_send_wr;
	unsigned max_recv_descriptors;
	unsigned enforce_memlock;
	unsigned yield;
	unsigned timeout_ms;
	uint32_t caps;
	uint32_t part_id;
	bool reorder;
	unsigned seed;
	int trace_fd, ledger_fd;
};

struct sim_device {
	struct ibv_device ibv;
	union ibv_gid gid;
	unsigned index;
};

struct sim_ah {
	struct ibv_ah ibv;
	union ibv_gid gid;
	uint16_t number;
	uint64_t created_ns;
	LIST_ENTRY(sim_ah) link;
};

struct sim_context {
	struct verbs_context verbs;
	int event_fd;	/* the other end of async_fd */
	LIST_ENTRY(sim_context) link;
};

struct sim_pd {
	struct ibv_pd ibv;
	unsigned users;
	LIST_HEAD(, sim_ah) ahs;
};

struct completion {
	struct sim_qp *qp;	/* NULL once the QP has been destroyed */
	unsigned *slots_used;	/* counter that polling this entry decrements */
	uint64_t wr_id;
	enum status status;
	enum ibv_wc_opcode opcode;
	uint32_t qpn, length, imm;
	bool has_imm, unsolicited;
	uint16_t source_ahn, source_qpn;
	union ibv_gid source_gid;
};

struct send_wr {
	uint64_t wr_id;
	enum operation op;
	bool has_imm, is_inline;
	uint32_t imm;
	uint16_t ahn;
	uint32_t qpn, qkey, rkey;
	uint64_t remote_address;
	size_t sge_count;
	struct ibv_sge sge[MAX_SEND_SGE];
	uint8_t inline_data[MAX_INLINE];
	uint64_t length;
	uint64_t done;		/* bytes the responder has acknowledged */
	uint64_t sequence;	/* position in posting order, for the trace */
	uint64_t due_ns;
	unsigned rnr_retries;
	TAILQ_ENTRY(send_wr) link;
};
TAILQ_HEAD(send_list, send_wr);

struct recv_wr {
	uint64_t wr_id;
	size_t sge_count;
	struct ibv_sge sge[MAX_RECV_SGE];
};

struct sim_qp {
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
		char room_for_newer_abi[1024];
	};
	struct ibv_qp_cap cap;
	bool extended, signal_all, unsolicited, closing;
	uint32_t qkey;
	uint8_t rnr_retry;

	/* Injected faults.  As on hardware, ibv.state does not show them. */
	bool stopped, removed;
	unsigned bad_receives;
	LIST_ENTRY(sim_qp) link;

	/* From ibv_wr_start to ibv_wr_complete or ibv_wr_abort. */
	pthread_mutex_t batch_lock;
	struct send_list batch;
	unsigned batch_size;
	int batch_error;

	struct send_list sends;	/* ordered by due time */
	bool requester_sleeps;
	uint64_t sends_posted;
	unsigned random_state;

	struct recv_wr *recvs;	/* ring of cap.max_recv_wr entries */
	unsigned recv_head, recv_count;

	/* A queue slot stays in use until its completion has been polled. */
	unsigned send_slots_used, recv_slots_used;

	int number_fd, listen_fd, doorbell_fd;
	pthread_t requester, responder;
};

/* What QPs exchange.  Every request gets exactly one reply. */
enum { SEGMENT_SIZE = 64 * 1024 };

struct request {
	uint8_t op, qp_type, has_imm, unsolicited;
	uint32_t source_qpn, qkey, imm, rkey;
	uint32_t total, offset, length;	/* RDMA travels in segments */
	uint64_t remote_address;
	union ibv_gid source_gid;
	uint8_t data[SEGMENT_SIZE];	/* absent for OP_READ */
};

struct reply {
	uint32_t status;
	uint8_t data[SEGMENT_SIZE];	/* present for a successful OP_READ */
};

static inline struct sim_device *device_of(struct ibv_context *context)
{
	return OWNER(context->device, struct sim_device, ibv);
}

static inline struct sim_pd *pd_of(struct ibv_pd *pd)
{
	return OWNER(pd, struct sim_pd, ibv);
}

static inline struct sim_qp *qp_of(struct ibv_qp *qp)
{
	return OWNER(qp, struct sim_qp, ibv);
}

static inline void *fail(int error)
{
	errno = error;
	return NULL;
}

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline uint32_t power_of_two_at_least(uint32_t value)
{
	uint32_t result = 1;

	while (result < value)
		result *= 2;
	return result;
}

/* config.c */
extern struct config config;
bool config_load(void);

/* device.c: `event` is + or - and the kind of object, such as "+qp" */
extern pthread_mutex_t device_lock;
void ledger_note(const char *event, const void *address, size_t length);

/* directory.c: functions returning a descriptor give -1 and errno on failure */
int directory_open(void);
int directory_add_device(struct sim_device *device);
int directory_claim_qpn(const union ibv_gid *gid, uint32_t *qpn);
int directory_listen(const union ibv_gid *gid, uint32_t qpn);
void directory_unlist(const union ibv_gid *gid, uint32_t qpn);
int directory_connect(const union ibv_gid *gid, uint32_t qpn);
bool directory_has_device(const union ibv_gid *gid);

/* domain.c: call with device_lock held */
bool mr_local(struct ibv_pd *pd, const struct ibv_sge *sge, unsigned access,
	      uint8_t **memory);
bool mr_remote(struct ibv_pd *pd, uint32_t rkey, uint64_t address,
	       uint64_t length, unsigned access, uint8_t **memory);
bool mr_copy(void *to, const void *from, size_t length);
const union ibv_gid *ah_gid(struct ibv_pd *pd, uint16_t number);
uint16_t ah_number(struct ibv_pd *pd, const union ibv_gid *gid);
uint16_t ah_reported_number(struct ibv_pd *pd, const union ibv_gid *gid);

/* faults.c: its variables are guarded by device_lock */
extern LIST_HEAD(context_list, sim_context) all_contexts;
extern LIST_HEAD(qp_list, sim_qp) all_qps;
extern bool port_is_down;
int faults_listen(void);

/* cq.c: call the last three with device_lock held */
struct ibv_cq_ex *cq_create_ex(struct ibv_context *context,
			       struct ibv_cq_init_attr_ex *attr);
int cq_poll(struct ibv_cq *cq, int count, struct ibv_wc *wc);
int cq_arm(struct ibv_cq *cq, int solicited_only);
void cq_attach(struct ibv_cq *cq);
void cq_detach(struct ibv_cq *cq, struct sim_qp *qp);
void cq_push(struct ibv_cq *cq, const struct completion *completion);

/* qp.c */
void qp_reserve_stacks(void);
struct ibv_qp *qp_create_ex(struct ibv_context *context,
			    struct ibv_qp_init_attr_ex *attr);

/* post.c */
void post_install_builders(struct ibv_qp_ex *qp, uint64_t send_ops);
int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* requester.c and responder.c: call the first three with device_lock held */
void responder_flush(struct sim_qp *qp);
void requester_submit(struct sim_qp *qp, struct send_wr *wr);
void requester_wake(struct sim_qp *qp);
void *requester_main(void *qp);
void *responder_main(void *qp);

#endif
