/*
 * Asynchronous events, and the faults that a test asks for by writing lines
 * of "NAME QPN COUNT" to the pipe EFA_SIM_FAULTS.  README.md lists the names.
 */
#include "sim.h"

#include <signal.h>
#include <sys/stat.h>

struct context_list all_contexts;
struct qp_list all_qps;
bool port_is_down;

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	return read(context->async_fd, event, sizeof *event) == sizeof *event ? 0 : -1;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
}

static void raise_event(struct ibv_context *context, struct ibv_async_event event)
{
	if (write(OWNER(context, struct sim_context, verbs.context)->event_fd, &event, sizeof event) < 0)
		perror("efa-sim: event");
}

static void raise_everywhere(enum ibv_event_type type)
{
	struct sim_context *context;

	LIST_FOREACH(context, &all_contexts, link)
		raise_event(&context->verbs.context,
			    (struct ibv_async_event){ .element.port_num = 1, .event_type = type });
}

/* Takes a QP off the network without a single completion. */
static void remove_qp(struct sim_qp *qp)
{
	qp->stopped = qp->removed = true;
}

static bool harm_qp(struct sim_qp *qp, const char *name, unsigned count)
{
	if (!strcmp(name, "bad-receives")) {
		qp->bad_receives = count;
	} else if (!strcmp(name, "qp-error")) {
		qp->stopped = true;
		responder_flush(qp);
	} else if (!strcmp(name, "qp-fatal")) {
		remove_qp(qp);
		raise_event(qp->ibv.context,
			    (struct ibv_async_event){ .element.qp = &qp->ibv, .event_type = IBV_EVENT_QP_FATAL });
	} else {
		return false;
	}
	return true;
}

static bool inject(const char *name, unsigned qpn, unsigned count)
{
	struct sim_qp *qp;

	if (!strcmp(name, "port-down") || !strcmp(name, "port-up")) {
		port_is_down = !strcmp(name, "port-down");
		raise_everywhere(port_is_down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
		return true;
	}
	if (!strcmp(name, "device-fatal")) {
		LIST_FOREACH(qp, &all_qps, link)
			remove_qp(qp);
		raise_everywhere(IBV_EVENT_DEVICE_FATAL);
		return true;
	}
	LIST_FOREACH(qp, &all_qps, link)
		if (qp->ibv.qp_num == qpn)
			return harm_qp(qp, name, count);
	return false;
}

/* Each line is answered by a line in the ledger, for which the test can wait. */
static void *obey(void *commands)
{
	unsigned qpn, count;
	char name[32];

	while (fscanf(commands, "%31s %u %u", name, &qpn, &count) == 3) {
		pthread_mutex_lock(&device_lock);
		if (!inject(name, qpn, count))
			fprintf(stderr, "efa-sim: no fault %s for QP %u\n", name, qpn);
		pthread_mutex_unlock(&device_lock);
		ledger_note("+fault", NULL, 0);
		ledger_note("-fault", NULL, 0);
	}
	return NULL;
}

/* Returns 0 or an errno value. */
int faults_listen(void)
{
	sigset_t all, previous;
	pthread_t thread;
	FILE *commands;
	int error;

	/* Being a writer too, the reader never sees the pipe end. */
	if (mkfifo(config.faults, 0600) || !(commands = fopen(config.faults, "r+e")))
		return errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	error = pthread_create(&thread, NULL, obey, commands);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return error;
}
