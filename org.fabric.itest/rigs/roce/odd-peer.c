/*
 * An rdma_cm peer that does what no libfabric would, or reports what libfabric hides.
 *
 *   odd-peer ask IP PORT   connects with private data that claims more bytes than it has, and prints the answer
 *   odd-peer garble IP     prints its port, and accepts with such data
 *   odd-peer vanish IP     prints its port, accepts, prints the read depths of the request, and then drops its
 *                          queue pair without a word, which is how a failed host looks
 *   odd-peer lie IP        prints its port, accepts as ofi_rxm does, and sends a packet whose header contradicts it
 *
 * A server stays until its standard input ends.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/rdma_cma.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (perror("odd-peer: " #condition), exit(1)))

enum { TIMEOUT_MS = 30000, TOO_LONG = 255, RXM_ACCEPT_BYTES = 16, RXM_NO_CREDITS = 2, PACKET_BYTES = 72 };

static struct rdma_event_channel *channel;

static struct rdma_cm_event next_event(void)
{
	struct rdma_cm_event *event, copy;

	REQUIRE(!rdma_get_cm_event(channel, &event));
	copy = *event;
	rdma_ack_cm_event(event);
	return copy;
}

static void add_queue_pair(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attributes = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, PACKET_BYTES } };

	REQUIRE(!rdma_create_qp(id, NULL, &attributes));
}

static void ask(struct rdma_cm_id *id, struct sockaddr *server, struct rdma_conn_param *parameters)
{
	REQUIRE(!rdma_resolve_addr(id, NULL, server, TIMEOUT_MS) && next_event().event == RDMA_CM_EVENT_ADDR_RESOLVED);
	REQUIRE(!rdma_resolve_route(id, TIMEOUT_MS) && next_event().event == RDMA_CM_EVENT_ROUTE_RESOLVED);
	add_queue_pair(id);
	REQUIRE(!rdma_connect(id, parameters));
	puts(rdma_event_str(next_event().event));
}

static void lie(struct ibv_qp *pair)
{
	/* An eager packet that claims 255 bytes, and has 8. */
	uint8_t packet[PACKET_BYTES] = { [0] = 4, [32] = 2, [40] = TOO_LONG };
	struct ibv_sge range = { (uintptr_t)packet, sizeof(packet) };
	struct ibv_send_wr request = { .sg_list = &range, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE };
	struct ibv_send_wr *refused;

	REQUIRE(next_event().event == RDMA_CM_EVENT_ESTABLISHED && !ibv_post_send(pair, &request, &refused));
}

static void serve(struct rdma_cm_id *id, struct sockaddr *address, struct rdma_conn_param *parameters, const char *mode)
{
	struct rdma_cm_event request;

	REQUIRE(!rdma_bind_addr(id, address) && !rdma_listen(id, 1));
	printf("%d\n", ntohs(rdma_get_src_port(id)));
	request = next_event();
	REQUIRE(request.event == RDMA_CM_EVENT_CONNECT_REQUEST);
	add_queue_pair(request.id);
	REQUIRE(!rdma_accept(request.id, parameters));
	if (!strcmp(mode, "lie"))
		lie(request.id->qp);
	if (!strcmp(mode, "vanish")) {
		REQUIRE(next_event().event == RDMA_CM_EVENT_ESTABLISHED);
		rdma_destroy_qp(request.id);
		printf("%d %d\n", request.param.conn.initiator_depth, request.param.conn.responder_resources);
	}
	while (getchar() != EOF)
		continue;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(argc > 3 ? atoi(argv[3]) : 0) };
	uint8_t data[1 + RXM_ACCEPT_BYTES] = { TOO_LONG, [1 + 12] = RXM_NO_CREDITS };
	struct rdma_conn_param parameters = { .private_data = data, .private_data_len = sizeof(data) };
	struct rdma_cm_id *id;

	REQUIRE(argc > 2 && inet_pton(AF_INET, argv[2], &address.sin_addr));
	if (!strcmp(argv[1], "vanish") || !strcmp(argv[1], "lie"))
		data[0] = RXM_ACCEPT_BYTES;
	setvbuf(stdout, NULL, _IOLBF, 0);
	REQUIRE((channel = rdma_create_event_channel()) && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	if (!strcmp(argv[1], "ask"))
		ask(id, (struct sockaddr *)&address, &parameters);
	else
		serve(id, (struct sockaddr *)&address, &parameters, argv[1]);
	return 0;
}
