/* So that the host builds it for the guest. */
#include "../c-peer/rma-peer.c"
