/* What the emulator exports beside the driver's API, for tests and for an emulated network device. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Replaces the rules that CUDA_SIM_FAIL gave.  Returns 0, or -1 if they make no sense. */
int cudasim_fail(const char *rules);

/* Returns how often a function has been called, by its name without "_v2". */
long cudasim_calls(const char *name);

/* Returns how many of a kind exist: "allocation", "mapping" (an opened handle), "pin" or "stream". */
long cudasim_live(const char *kind);

/* Stands in for the kernel module nvidia-peermem: returns a descriptor like a dmabuf's, or -1. */
int cudasim_peer_memory(uint64_t address, size_t length);
