package org.fabric.prov.shm;

import java.util.function.ObjLongConsumer;

/** Which paths the traffic of one endpoint took. */
final class Statistics {
    long sentEager;
    long sentRendezvous;
    long receivedEager;
    long receivedDirect;
    long receivedStreamed;
    long directFallbacks;
    long doorbells;
    long channels;

    void report(ObjLongConsumer<String> sink) {
        sink.accept("shm.sent.eager", sentEager);
        sink.accept("shm.sent.rendezvous", sentRendezvous);
        sink.accept("shm.received.eager", receivedEager);
        sink.accept("shm.received.direct", receivedDirect);
        sink.accept("shm.received.streamed", receivedStreamed);
        sink.accept("shm.direct.fallbacks", directFallbacks);
        sink.accept("shm.doorbells", doorbells);
        sink.accept("shm.channels", channels);
    }
}
