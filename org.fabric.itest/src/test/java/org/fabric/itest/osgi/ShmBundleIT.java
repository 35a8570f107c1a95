package org.fabric.itest.osgi;

import org.fabric.api.EndpointType;
import org.fabric.itest.faults.Soak;
import org.junit.Test;

/** The shm bundle is stopped and updated while it carries mixed traffic with another process. */
public class ShmBundleIT extends StopUnderTraffic {
    public ShmBundleIT() {
        super("shm", Soak.count(6, 50), EndpointType.RDM);
    }

    @Test
    public void stopAndUpdateEndEverythingCleanlyAndLeaveNothingBehind() throws Exception {
        stopAndUpdate();
    }
}
