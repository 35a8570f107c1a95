/*
 * A reliable (RDM) endpoint of the C libfabric that does what standard input says.
 *
 * Usage: rma-peer -p PROVIDER [-f FABRIC] [-d DOMAIN] [-s SOURCE_NODE] [-a] [-m] FILE
 *
 * With -a it asks for atomics too.  Addresses are in hexadecimal.
 * With -m it is a connected (MSG) endpoint, which the other end connects to
 * after its command "peer".  It then has no send or receive.
 *
 * All of FILE is mapped and registered, so a test sets and checks the peer's
 * memory without the fabric.  The first line printed is ADDRESS BASE KEY.  Each
 * command is answered with "done LENGTH DATA" once its completion has been
 * read, and any failure ends the program.  AT is an offset in FILE, and REMOTE
 * one in the other end's region.
 *
 *   peer ADDRESS BASE KEY            names the other end and its region
 *   write AT REMOTE LENGTH DELIVERY DATA   DATA 0 is none
 *   read AT REMOTE LENGTH
 *   atomic AT REMOTE COUNT OP TYPE
 *   fetch AT REMOTE COUNT OP TYPE RESULT_AT
 *   compare AT REMOTE COUNT OP TYPE RESULT_AT COMPARE_AT
 *   send AT TAG LENGTH DELIVERY DATA
 *   receive AT TAG LENGTH
 *   await                            a write with data, from the other end
 */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#define REQUIRE(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "rma-peer: failed: %s\n", #condition), exit(1)))
#define OK(call) check(call, #call)

enum { MAX_ADDRESS = 64, MOST_ARGUMENTS = 7 };

static struct fid_domain *domain;
static struct fid_eq *events;	/* only with -m */
static struct fid_av *av;
static struct fid_cq *cq;
static struct fid_ep *ep;
static char *memory;
static void *descriptor;
static fi_addr_t peer;
static uint64_t peer_base, peer_key;
static struct fi_context2 context;

static void check(long result, const char *call)
{
	if (result < 0) {
		fprintf(stderr, "rma-peer: %s: %s\n", call, fi_strerror(-result));
		exit(1);
	}
}

static struct fi_info *find_entry(int argc, char **argv)
{
	struct fi_info *hints = fi_allocinfo(), *info;
	const char *node = NULL;
	int option;

	REQUIRE(fi_version() >= FI_VERSION(2, 6));	/* not the library that came with the headers */
	hints->caps = FI_TAGGED | FI_RMA;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	hints->domain_attr->cq_data_size = sizeof(uint32_t);
	while ((option = getopt(argc, argv, "p:f:d:s:am")) != -1) {
		switch (option) {
		case 'p': hints->fabric_attr->prov_name = optarg; break;
		case 'f': hints->fabric_attr->name = optarg; break;
		case 'd': hints->domain_attr->name = optarg; break;
		case 's': node = optarg; break;
		case 'a': hints->caps |= FI_ATOMIC; break;
		case 'm':
			hints->ep_attr->type = FI_EP_MSG;
			hints->caps = (hints->caps & ~FI_TAGGED) | FI_MSG;
			hints->mode |= FI_RX_CQ_DATA;
			break;
		default: exit(2);
		}
	}
	/* From this version on, efa uses the device's RDMA wherever there is any. */
	OK(fi_getinfo(FI_VERSION(1, 18), node, NULL, node ? FI_SOURCE : 0, hints, &info));
	return info;
}

static fid_t enable(struct fi_info *info, fid_t partner)
{
	OK(fi_endpoint(domain, info, &ep, NULL));
	OK(fi_ep_bind(ep, partner, 0));
	OK(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
	OK(fi_enable(ep));
	return &ep->fid;
}

static fid_t listen_for_peer(struct fid_fabric *fabric, struct fi_info *info)
{
	struct fid_pep *listener;

	OK(fi_eq_open(fabric, &(struct fi_eq_attr){ .wait_obj = FI_WAIT_UNSPEC }, &events, NULL));
	OK(fi_passive_ep(fabric, info, &listener, NULL));
	OK(fi_pep_bind(listener, &events->fid, 0));
	OK(fi_listen(listener));
	return &listener->fid;
}

/* A write with data may use up a receive. */
static void expect_data(void)
{
	static struct fi_context2 receive;

	if (events)
		OK(fi_recv(ep, memory, 0, descriptor, 0, &receive));
}

/* The acceptance carries the request's private data back. */
static void accept_peer(void)
{
	union { struct fi_eq_cm_entry entry; char room[256]; } event;
	ssize_t length;
	uint32_t kind;

	OK(length = fi_eq_sread(events, &kind, &event, sizeof event, -1, 0));
	REQUIRE(kind == FI_CONNREQ);
	enable(event.entry.info, &events->fid);
	expect_data();
	OK(fi_accept(ep, event.entry.data, length - sizeof event.entry));
	OK(fi_eq_sread(events, &kind, &event, sizeof event, -1, 0));
	REQUIRE(kind == FI_CONNECTED);
}

static void open_endpoint(struct fi_info *info, size_t size)
{
	uint64_t access = FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
	uintptr_t base = info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)memory : 0;
	uint8_t address[MAX_ADDRESS];
	size_t length = sizeof address;
	struct fid_fabric *fabric;
	struct fid_mr *mr;
	fid_t named;

	OK(fi_fabric(info->fabric_attr, &fabric, NULL));
	OK(fi_domain(fabric, info, &domain, NULL));
	OK(fi_cq_open(domain, &(struct fi_cq_attr){ .format = FI_CQ_FORMAT_DATA }, &cq, NULL));
	if (info->ep_attr->type == FI_EP_MSG) {
		named = listen_for_peer(fabric, info);
	} else {
		OK(fi_av_open(domain, &(struct fi_av_attr){ .type = FI_AV_TABLE }, &av, NULL));
		named = enable(info, &av->fid);
	}
	OK(fi_mr_reg(domain, memory, size, access, 0, 1, 0, &mr, NULL));
	descriptor = fi_mr_desc(mr);

	OK(fi_getname(named, address, &length));
	for (size_t i = 0; i < length; i++)
		printf("%02x", address[i]);
	printf(" %" PRIuPTR " %" PRIu64 "\n", base, fi_mr_key(mr));
}

static void meet(const char *line)
{
	char text[2 * MAX_ADDRESS + 1];
	uint8_t address[MAX_ADDRESS] = { 0 };

	REQUIRE(sscanf(line, "peer %128s %" SCNu64 " %" SCNu64, text, &peer_base, &peer_key) == 3);
	for (size_t i = 0; i < strlen(text) / 2; i++)
		REQUIRE(sscanf(text + 2 * i, "%2" SCNx8, &address[i]) == 1);
	if (events)
		accept_peer();
	else
		REQUIRE(fi_av_insert(av, address, 1, &peer, 0, NULL) == 1);
	puts("done 0 0");
}

/* With no room for an entry, it only makes progress. */
static bool read_completion(struct fi_cq_data_entry *entry)
{
	ssize_t count = fi_cq_read(cq, entry, entry != NULL);
	struct fi_cq_err_entry error = { 0 };

	if (count == -FI_EAVAIL) {
		OK(fi_cq_readerr(cq, &error, 0));
		check(-abs(error.err), fi_cq_strerror(cq, error.prov_errno, error.err_data, NULL, 0));
	}
	if (count != -FI_EAGAIN)
		OK(count);
	return count > 0;
}

static uint64_t flags_for(uint64_t delivery, uint64_t data)
{
	return FI_COMPLETION | (delivery ? FI_DELIVERY_COMPLETE : 0) | (data ? FI_REMOTE_CQ_DATA : 0);
}

static ssize_t post_atomic(const char *verb, const uint64_t *argument)
{
	struct fi_ioc operand = { memory + argument[0], argument[2] };
	struct fi_ioc result = { memory + argument[5], argument[2] };
	struct fi_ioc compare = { memory + argument[6], argument[2] };
	struct fi_rma_ioc target = { peer_base + argument[1], argument[2], peer_key };
	struct fi_msg_atomic message = {
		.msg_iov = &operand, .desc = &descriptor, .iov_count = 1, .addr = peer,
		.rma_iov = &target, .rma_iov_count = 1,
		.op = argument[3], .datatype = argument[4], .context = &context,
	};

	if (!strcmp(verb, "atomic"))
		return fi_atomicmsg(ep, &message, flags_for(true, 0));
	if (!strcmp(verb, "fetch"))
		return fi_fetch_atomicmsg(ep, &message, &result, &descriptor, 1, FI_COMPLETION);
	REQUIRE(!strcmp(verb, "compare"));
	return fi_compare_atomicmsg(ep, &message, &compare, &descriptor, 1,
				    &result, &descriptor, 1, FI_COMPLETION);
}

static ssize_t post(const char *verb, const uint64_t *argument)
{
	struct iovec local = { memory + argument[0], argument[2] };
	struct fi_rma_iov remote = { peer_base + argument[1], argument[2], peer_key };
	struct fi_msg_rma rma = {
		.msg_iov = &local, .desc = &descriptor, .iov_count = 1, .addr = peer,
		.rma_iov = &remote, .rma_iov_count = 1, .context = &context, .data = argument[4],
	};
	struct fi_msg_tagged tagged = {
		.msg_iov = &local, .desc = &descriptor, .iov_count = 1, .addr = peer,
		.tag = argument[1], .context = &context, .data = argument[4],
	};

	if (!strcmp(verb, "await"))
		return 0;
	if (!strcmp(verb, "write"))
		return fi_writemsg(ep, &rma, flags_for(argument[3], argument[4]));
	if (!strcmp(verb, "read"))
		return fi_readmsg(ep, &rma, FI_COMPLETION);
	if (!strcmp(verb, "send"))
		return fi_tsendmsg(ep, &tagged, flags_for(argument[3], argument[4]));
	if (!strcmp(verb, "receive"))
		return fi_trecvmsg(ep, &tagged, FI_COMPLETION);
	return post_atomic(verb, argument);
}

static void execute(char *line)
{
	char *verb = strtok(line, " \n"), *word;
	uint64_t argument[MOST_ARGUMENTS] = { 0 };
	struct fi_cq_data_entry entry;
	ssize_t posted;

	REQUIRE(verb);
	for (size_t i = 0; i < MOST_ARGUMENTS && (word = strtok(NULL, " \n")); i++)
		argument[i] = strtoull(word, NULL, 10);
	while ((posted = post(verb, argument)) == -FI_EAGAIN)
		read_completion(NULL);
	check(posted, verb);
	while (!read_completion(&entry))
		continue;
	if (!strcmp(verb, "await"))
		expect_data();
	printf("done %zu %" PRIu64 "\n", entry.len, entry.flags & FI_REMOTE_CQ_DATA ? entry.data : 0);
}

int main(int argc, char **argv)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	struct fi_info *info = find_entry(argc, argv);
	char line[256];
	off_t size;
	int fd;

	REQUIRE(optind == argc - 1 && (fd = open(argv[optind], O_RDWR)) >= 0 && (size = lseek(fd, 0, SEEK_END)) > 0);
	REQUIRE((memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) != MAP_FAILED);
	setvbuf(stdin, NULL, _IONBF, 0);	/* or poll would miss what stdio has buffered */
	setvbuf(stdout, NULL, _IOLBF, 0);
	open_endpoint(info, size);
	for (;;) {
		while (!poll(&input, 1, 0))
			read_completion(NULL);
		if (!fgets(line, sizeof line, stdin))
			return 0;
		if (!strncmp(line, "peer ", 5))
			meet(line);
		else
			execute(line);
	}
}
