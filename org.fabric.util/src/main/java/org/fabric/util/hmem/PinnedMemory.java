package org.fabric.util.hmem;

import org.fabric.api.DeviceRuntime;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Pages;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Host memory that a device copies to and from in the background. If it cannot be pinned, the copies are only slower. */
final class PinnedMemory {
    private static final Logger LOG = LoggerFactory.getLogger(PinnedMemory.class);

    private final DeviceRuntime runtime;
    private final int device;
    private final long address;
    private final long size;
    private final boolean pinned;

    PinnedMemory(DeviceRuntime runtime, int device, long size) {
        this.runtime = runtime;
        this.device = device;
        this.size = size;
        address = Pages.allocate(size);
        pinned = tryPin();
    }

    long address() {
        return address;
    }

    /** No copy may be using it. */
    void close() {
        try {
            if (pinned) {
                runtime.unpin(device, address);
            }
            Pages.unmap(address, size);
        } catch (FabricException e) {
            // The driver would take whatever is mapped there next for these pages, so they stay.
            LOG.warn("cannot unpin {} bytes: {}", size, e.getMessage());
        }
    }

    private boolean tryPin() {
        try {
            runtime.pin(device, address, size);
            return true;
        } catch (FabricException e) {
            LOG.warn("device memory is copied through host memory that is not pinned: {}", e.getMessage());
            return false;
        }
    }
}
