# The device needs a C compiler and the rdma-core headers (Debian:
# libibverbs-dev); nothing from rdma-core is linked.  The test programs also
# need the libfabric headers (libfabric-dev).  BUILD names the output directory.
BUILD ?= ../../target/efa-sim
CFLAGS ?= -O2 -g
COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -pthread -Wall -Wextra -Wno-unused-parameter \
	  $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)

SOURCES = config.c cq.c device.c directory.c domain.c faults.c post.c qp.c \
	  requester.c responder.c unsupported.c
LIBRARY = $(BUILD)/libefa-sim.so
TEST_PROGRAMS = $(BUILD)/selftest $(BUILD)/pingpong-hints.so

SONAMES = $(BUILD)/libibverbs.so.1 $(BUILD)/libefa.so.1

library: $(LIBRARY) $(SONAMES)

test-programs: $(TEST_PROGRAMS)

$(LIBRARY): $(SOURCES) sim.h exports.map | $(BUILD)
	$(COMPILE) -shared -fPIC -o $@ $(SOURCES) \
		-Wl,--version-script=exports.map,-Bsymbolic,-z,defs,-z,nodelete -ldl

$(SONAMES): | $(LIBRARY)
	ln -sf libefa-sim.so $@

$(BUILD)/selftest: selftest.c $(LIBRARY)
	$(COMPILE) -o $@ $< -L$(BUILD) -lefa-sim -Wl,-rpath,'$$ORIGIN'

$(BUILD)/pingpong-hints.so: pingpong-hints.c | $(BUILD)
	$(COMPILE) -shared -fPIC -o $@ $< -ldl

$(BUILD):
	mkdir -p $@

clean:
	rm -f $(LIBRARY) $(SONAMES) $(TEST_PROGRAMS)

.PHONY: library test-programs clean
