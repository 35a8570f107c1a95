package org.fabric.prov.shm;

import java.util.function.ObjLongConsumer;

/** Which paths the traffic of one endpoint took. An open channel keeps its busiest numbers itself, close at hand. */
final class Statistics {
    long sentEager;
    long sentRendezvous;
    long receivedEager;
    long receivedDirect;
    long receivedMapped;
    long receivedStreamed;
    long bytesSent;
    long bytesReceived;
    long directFallbacks;
    long doorbells;
    long channels;
    long handovers;

    Statistics copy() {
        Statistics copy = new Statistics();
        copy.sentEager = sentEager;
        copy.sentRendezvous = sentRendezvous;
        copy.receivedEager = receivedEager;
        copy.receivedDirect = receivedDirect;
        copy.receivedMapped = receivedMapped;
        copy.receivedStreamed = receivedStreamed;
        copy.bytesSent = bytesSent;
        copy.bytesReceived = bytesReceived;
        copy.directFallbacks = directFallbacks;
        copy.doorbells = doorbells;
        copy.channels = channels;
        copy.handovers = handovers;
        return copy;
    }

    void report(ObjLongConsumer<String> sink) {
        sink.accept("shm.sent.eager", sentEager);
        sink.accept("shm.sent.rendezvous", sentRendezvous);
        sink.accept("shm.received.eager", receivedEager);
        sink.accept("shm.received.direct", receivedDirect);
        sink.accept("shm.received.mapped", receivedMapped);
        sink.accept("shm.received.streamed", receivedStreamed);
        sink.accept("shm.bytes.sent", bytesSent);
        sink.accept("shm.bytes.received", bytesReceived);
        sink.accept("shm.direct.fallbacks", directFallbacks);
        sink.accept("shm.doorbells", doorbells);
        sink.accept("shm.channels", channels);
        sink.accept("shm.handovers", handovers);
    }
}
