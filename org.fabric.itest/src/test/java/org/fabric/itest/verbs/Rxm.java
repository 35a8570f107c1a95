package org.fabric.itest.verbs;

import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;

/** Steps that the tests of unconnected endpoints share. */
final class Rxm {
    private Rxm() {}

    static Peer introduce(Station from, Station to) {
        return from.peers.insert(to.endpoint.address());
    }

    static RemoteRegion expose(Station station, Buffer memory) {
        return station.domain
                .register(memory, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
    }

    static Operation write(Station station, Peer peer, Buffer local, int length, RemoteRegion region)
            throws InterruptedException {
        return station.start(
                context -> station.endpoint.write(peer, local, 0, length, region, 0, TransmitFlags.NONE, 0, context));
    }

    /** Passes one message, and polls its sender no longer than until that has been sent. */
    static void pass(Station from, Peer peer, Station to, int length) throws InterruptedException {
        Operation receive = to.receive(null, length, length);
        Operation send = from.send(peer, length, length);
        finish(send, from, to);
        send.succeeds();
        receive.delivers(length, length);
    }

    static long count(Station station, String name) {
        return station.endpoint.statistics().get("rxm." + name);
    }

    /** Polls two stations until an operation of the first has ended. */
    static void finish(Operation operation, Station own, Station other) throws InterruptedException {
        own.runUntil("the end of an operation", () -> {
            other.poll();
            return operation.hasEnded();
        });
    }
}
