package org.fabric.prov.efa.device;

import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.AsyncEvents;
import org.fabric.util.verbs.VerbsDevice;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Follows a device's asynchronous events: it stops the queue pairs that have failed, and knows if the link is down. */
final class DeviceEvents implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DeviceEvents.class);

    private final VerbsDevice device;
    private final Engine engine;
    private final Set<VerbsQueuePair> queuePairs;
    private final AsyncEvents events;
    private boolean down;

    DeviceEvents(VerbsDevice device, Engine engine, Set<VerbsQueuePair> queuePairs) {
        this.device = device;
        this.engine = engine;
        this.queuePairs = queuePairs;
        events = new AsyncEvents(device);
        engine.watch(events.descriptor(), () -> events.dispatch(this::event));
    }

    boolean isPortDown() {
        return down;
    }

    @Override
    public void close() {
        engine.unwatch(events.descriptor());
    }

    private void event(int type, long subject) {
        switch (type) {
            case Abi.IBV_EVENT_QP_FATAL ->
                stopOwner(subject, failure(ErrorCode.IO_ERROR, "IBV_EVENT_QP_FATAL", "the queue pair"));
            case Abi.IBV_EVENT_CQ_ERR ->
                stopOwner(subject, failure(ErrorCode.IO_ERROR, "IBV_EVENT_CQ_ERR", "the completion queue"));
            case Abi.IBV_EVENT_DEVICE_FATAL -> {
                Failure why = failure(ErrorCode.NO_DEVICE, "IBV_EVENT_DEVICE_FATAL", "the device");
                queuePairs.forEach(queuePair -> queuePair.stop(why));
            }
            case Abi.IBV_EVENT_PORT_ERR -> {
                // Nothing fails yet, as the device sends its packets again and a short outage loses none.
                down = true;
                LOG.warn("the port of {} is down", device);
            }
            case Abi.IBV_EVENT_PORT_ACTIVE -> {
                down = false;
                LOG.info("the port of {} is up", device);
            }
            default -> LOG.debug("{} reports the event {}", device, type);
        }
    }

    private void stopOwner(long queue, Failure why) {
        queuePairs.stream().filter(queuePair -> queuePair.owns(queue)).forEach(queuePair -> queuePair.stop(why));
    }

    private Failure failure(ErrorCode code, String symbol, String what) {
        return new Failure(
                code,
                device + " reports " + symbol + ": " + what
                        + " has failed; see the kernel's log, and open a new endpoint");
    }
}
