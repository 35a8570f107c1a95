# Needs only a C compiler.  BUILD names the output directory.
BUILD ?= ../../target/cuda-sim
CFLAGS ?= -O1 -g
COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -pthread -Wall -Wextra -Wmissing-prototypes -Wno-unused-parameter \
	  $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)

SOURCES = capture.c config.c copy.c device.c faults.c gate.c memory.c pointer.c share.c space.c store.c stream.c virtual.c
LIBRARY = $(BUILD)/libcuda.so.1

library: $(LIBRARY)

selftest: $(BUILD)/selftest

# The rename leaves the old file whole for the processes that have it loaded.
$(LIBRARY): $(SOURCES) driver.h hooks.h sim.h exports.map | $(BUILD)
	$(COMPILE) -shared -fPIC -o $@.new $(SOURCES) \
		-Wl,-soname,libcuda.so.1,--version-script=exports.map,-Bsymbolic,-z,defs
	mv $@.new $@

# It has no run path, so it runs on whichever driver the machine has.
$(BUILD)/selftest: selftest.c $(LIBRARY)
	$(COMPILE) -o $@ $< $(LIBRARY) -ldl

$(BUILD):
	mkdir -p $@

.PHONY: library selftest
