package org.fabric.itest.osgi;

import org.fabric.api.EndpointType;
import org.fabric.itest.faults.Soak;
import org.junit.Test;

/** The tcp bundle is stopped and updated while it carries mixed traffic with another process. */
public class TcpBundleIT extends StopUnderTraffic {
    public TcpBundleIT() {
        super("tcp", Soak.count(4, 50), EndpointType.RDM, EndpointType.MSG);
    }

    @Test
    public void stopAndUpdateEndEverythingCleanlyAndLeaveNothingBehind() throws Exception {
        stopAndUpdate();
    }
}
