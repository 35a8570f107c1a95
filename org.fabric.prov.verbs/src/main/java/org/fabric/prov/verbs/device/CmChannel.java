package org.fabric.prov.verbs.device;

import org.fabric.util.inet.Interface;

/** A domain's channel to the kernel's connection manager, which brings the events of its ids. */
public interface CmChannel {
    /** Creates an id at a local address, and so on the device and port that have it. Port 0 picks a free one. */
    CmId bind(Interface on, int port);

    /** Has the events of a caller's id come by this channel, including those that wait. */
    void adopt(CmId id);
}
