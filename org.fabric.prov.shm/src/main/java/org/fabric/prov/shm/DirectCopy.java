package org.fabric.prov.shm;

import org.fabric.util.endpoint.Source;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.ProcessMemory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Fetches offered bytes straight from one sender's memory, for as long as the system allows it. */
final class DirectCopy {
    private static final Logger LOG = LoggerFactory.getLogger(DirectCopy.class);

    private final ShmTransport transport;
    private final Segment segment;
    private final Source source;
    private final ProcessMemory.Identity sender;
    private boolean refused;

    DirectCopy(ShmTransport transport, Segment segment, Source source, ProcessMemory.Identity sender) {
        this.transport = transport;
        this.segment = segment;
        this.source = source;
        this.sender = sender;
    }

    /**
     * Copies the next bytes of a transfer.
     *
     * @param target the address of the transfer's first byte here, or 0 if it has none
     * @return false if the whole transfer must be streamed instead
     */
    boolean copy(Transfer transfer, long target, long length) {
        if (!transport.directCopy || target == 0 || transfer.senderAddress == 0 || segment.epoch() != transfer.epoch) {
            return false;
        }
        if (!refused) {
            int result = transport.processMemory.read(
                    sender, transfer.senderAddress + transfer.done, target + transfer.done, length);
            // Memory that the sender took back meanwhile may have held anything, or been unmapped.
            if (segment.epoch() != transfer.epoch) {
                return false;
            }
            if (result == 0) {
                return true;
            }
            refused = true;
            LOG.info(
                    "Large transfers from {} are copied twice from now on: process_vm_readv: {}",
                    source,
                    result == ProcessMemory.MISMATCH ? "the memory is not that process's" : Errno.text(result));
        }
        transport.statistics.directFallbacks++;
        return false;
    }
}
