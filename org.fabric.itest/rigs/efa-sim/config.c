/* Settings, read once from the environment. */
#include "sim.h"

#include <fcntl.h>
#include <limits.h>

struct config config = {
	.host = "host0",
	.devices = 1,
	.max_qp = 256,
	.max_ah = MAX_AH,
	.reports_gid = 1,
	.max_rdma = MAX_RDMA,
	.max_send_wr = MAX_SEND_WR,
	.max_recv_descriptors = MAX_RECV_DESCRIPTORS,
	.yield = 1,
	.timeout_ms = 10000,
	.trace_fd = -1,
	.ledger_fd = -1,
};

static bool reject(const char *name, const char *problem)
{
	fprintf(stderr, "efa-sim: %s: %s\n", name, problem);
	return false;
}

static const char *setting(const char *name)
{
	const char *text = getenv(name);

	return text && *text ? text : NULL;
}

static bool read_number(const char *name, unsigned least, unsigned most,
			unsigned *result)
{
	const char *text = setting(name);
	unsigned long long value;
	char *end;

	if (!text)
		return true;
	value = strtoull(text, &end, 10);
	if (*end || value < least || value > most) {
		fprintf(stderr, "efa-sim: %s: expected a number from %u to %u\n",
			name, least, most);
		return false;
	}
	*result = value;
	return true;
}

/* The hardware rings are powers of two. */
static bool read_depth(const char *name, unsigned most, unsigned *result)
{
	return read_number(name, MIN_SEND_WR, most, result) &&
	       (power_of_two_at_least(*result) == *result ||
		reject(name, "expected a power of two"));
}

/* Each level adds one capability and raises the PCI device id by one. */
static bool read_rdma_level(void)
{
	static const struct {
		const char *name;
		uint32_t adds;
	} levels[] = {
		{ "none", EFADV_DEVICE_ATTR_CAPS_RNR_RETRY },
		{ "read", EFADV_DEVICE_ATTR_CAPS_RDMA_READ },
		{ "write", DV_CAP_RDMA_WRITE },
		{ "unsolicited", DV_CAP_UNSOLICITED },
	};
	const char *wanted = setting("EFA_SIM_RDMA");

	config.caps = config.reports_gid ? EFADV_DEVICE_ATTR_CAPS_CQ_WITH_SGID : 0;
	for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
		config.caps |= levels[i].adds;
		config.part_id = 0xefa0 + i;
		if (!strcmp(wanted ? wanted : "write", levels[i].name))
			return true;
	}
	return reject("EFA_SIM_RDMA", "expected none, read, write or unsolicited");
}

static bool open_log(const char *name, int *fd)
{
	const char *path = setting(name);

	if (!path)
		return true;
	*fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	return *fd >= 0 || reject(name, strerror(errno));
}

bool config_load(void)
{
	config.directory = setting("EFA_SIM_DIR");
	if (!config.directory)
		return reject("EFA_SIM_DIR", "not set");
	if (setting("EFA_SIM_HOST"))
		config.host = setting("EFA_SIM_HOST");
	config.faults = setting("EFA_SIM_FAULTS");
	config.reorder = setting("EFA_SIM_REORDER") != NULL;

	return read_number("EFA_SIM_DEVICES", 0, MAX_DEVICES, &config.devices) &&
	       read_number("EFA_SIM_MAX_QP", 1, UINT16_MAX, &config.max_qp) &&
	       read_number("EFA_SIM_MAX_AH", 1, MAX_AH, &config.max_ah) &&
	       read_number("EFA_SIM_AH_LAG_MS", 0, INT_MAX, &config.ah_lag_ms) &&
	       read_number("EFA_SIM_SGID", 0, 1, &config.reports_gid) &&
	       read_number("EFA_SIM_MAX_RDMA", 1, MAX_RDMA, &config.max_rdma) &&
	       read_depth("EFA_SIM_MAX_SQ", MAX_SEND_WR, &config.max_send_wr) &&
	       read_depth("EFA_SIM_MAX_RQ", MAX_RECV_DESCRIPTORS, &config.max_recv_descriptors) &&
	       read_number("EFA_SIM_MEMLOCK", 0, 1, &config.enforce_memlock) &&
	       read_number("EFA_SIM_YIELD", 0, 1, &config.yield) &&
	       read_number("EFA_SIM_TIMEOUT_MS", 1, INT_MAX, &config.timeout_ms) &&
	       read_number("EFA_SIM_REORDER", 0, UINT_MAX, &config.seed) &&
	       read_rdma_level() && open_log("EFA_SIM_TRACE", &config.trace_fd) &&
	       open_log("EFA_SIM_LEDGER", &config.ledger_fd);
}
