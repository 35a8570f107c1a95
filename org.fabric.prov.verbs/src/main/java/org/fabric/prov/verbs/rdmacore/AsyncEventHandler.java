package org.fabric.prov.verbs.rdmacore;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.prov.verbs.device.DeviceWatcher;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.AsyncEvents;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Handles the device's asynchronous events. They are the only report of an error that no request of this side caused. */
final class AsyncEventHandler {
    private static final Logger LOG = LoggerFactory.getLogger(AsyncEventHandler.class);

    private final Set<DeviceWatcher> watchers = new LinkedHashSet<>();

    private final VerbsDevice device;
    private final int port;
    private final QueuePairFactory pairs;
    private final Runnable onDeviceLost;
    private final AsyncEvents events;

    AsyncEventHandler(VerbsDevice device, int port, QueuePairFactory pairs, Runnable onDeviceLost) {
        this.device = device;
        this.port = port;
        this.pairs = pairs;
        this.onDeviceLost = onDeviceLost;
        events = new AsyncEvents(device);
    }

    void addWatcher(DeviceWatcher watcher) {
        watchers.add(watcher);
    }

    void removeWatcher(DeviceWatcher watcher) {
        watchers.remove(watcher);
    }

    int descriptor() {
        return events.descriptor();
    }

    /** Tells the pairs and the watchers of the events that wait. */
    void dispatch() {
        events.dispatch((type, subject) -> {
            Failure why = explain(type);
            if (why != null) {
                broke(type, subject, why);
            } else if ((int) subject == port) {
                portEvent(type);
            }
        });
    }

    private void broke(int type, long subject, Failure why) {
        NativeQueuePair named = pairs.find(subject);
        if (type == Abi.IBV_EVENT_DEVICE_FATAL || type == Abi.IBV_EVENT_CQ_ERR) {
            pairs.all().forEach(pair -> pair.broke(why));
        } else if (named != null) {
            named.broke(why);
        }
        if (type == Abi.IBV_EVENT_DEVICE_FATAL) {
            LOG.warn("{}; close its domains, and open others once it is back", why.message());
            onDeviceLost.run();
            List.copyOf(watchers).forEach(watcher -> watcher.deviceLost(why));
        }
    }

    /** A connection outlives a short outage, and the device itself fails one whose path no longer works. */
    private void portEvent(int type) {
        switch (type) {
            case Abi.IBV_EVENT_PORT_ERR -> LOG.warn("port {} of {} is down", port, device);
            case Abi.IBV_EVENT_PORT_ACTIVE -> LOG.info("port {} of {} is up", port, device);
            case Abi.IBV_EVENT_LID_CHANGE -> LOG.warn("port {} of {} has a new LID", port, device);
            case Abi.IBV_EVENT_GID_CHANGE -> LOG.debug("the GIDs of port {} of {} have changed", port, device);
            default -> {
                return;
            }
        }
        List.copyOf(watchers).forEach(DeviceWatcher::portChanged);
    }

    private @Nullable Failure explain(int type) {
        return switch (type) {
            case Abi.IBV_EVENT_QP_ACCESS_ERR ->
                failure(
                        ErrorCode.CONNECTION_ABORTED,
                        "IBV_EVENT_QP_ACCESS_ERR",
                        "the peer used a wrong key, a closed region, or a range or rights beyond the region's");
            case Abi.IBV_EVENT_QP_REQ_ERR ->
                failure(
                        ErrorCode.CONNECTION_ABORTED,
                        "IBV_EVENT_QP_REQ_ERR",
                        "the peer made a request that is malformed, or that the queue pair's access flags forbid");
            case Abi.IBV_EVENT_QP_FATAL ->
                failure(ErrorCode.IO_ERROR, "IBV_EVENT_QP_FATAL", "the queue pair has failed; see the kernel's log");
            case Abi.IBV_EVENT_CQ_ERR ->
                failure(ErrorCode.IO_ERROR, "IBV_EVENT_CQ_ERR", "a completion queue has failed; see the kernel's log");
            case Abi.IBV_EVENT_DEVICE_FATAL ->
                failure(ErrorCode.NO_DEVICE, "IBV_EVENT_DEVICE_FATAL", "the device has failed or was removed");
            default -> null;
        };
    }

    private Failure failure(ErrorCode code, String symbol, String cause) {
        return new Failure(code, device + " reports " + symbol + "; likely cause: " + cause);
    }
}
