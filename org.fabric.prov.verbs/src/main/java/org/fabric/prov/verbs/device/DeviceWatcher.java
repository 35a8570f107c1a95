package org.fabric.prov.verbs.device;

import org.fabric.util.endpoint.Failure;

/** Hears of events that concern a whole port or device. It is called from the engine's progress, and must not throw. */
public interface DeviceWatcher {
    /** The port has gone up or down, or its LID or its table of GIDs has changed. */
    default void portChanged() {}

    /** The device has failed or was removed. Its queue pairs have been told. */
    void deviceLost(Failure why);
}
