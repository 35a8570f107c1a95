package org.fabric.itest.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.Serializable;
import java.time.Duration;
import org.fabric.api.Address;
import org.fabric.api.RemoteRegion;

/**
 * One side of a {@link Pair}: a port whose peer is the other side, and a line to that side that does not use the
 * fabric. Whenever it waits on the line, it advances its domain.
 */
final class Side extends Port {
    private static final String MEETING = "meeting";

    private final Line line;
    private final boolean near;

    Side(Node node, Line line, boolean near) throws InterruptedException {
        super(node, node.setup, node.domain.openAddressVector(), node.inbox(node.setup.capacity));
        this.line = line;
        this.near = near;
        relink();
    }

    /** Makes the other side, which calls this too, its peer; on a connected entry, by a new connection. */
    void relink() throws InterruptedException {
        if (node.isConnected()) {
            use(near ? connector.serve(this::tell) : connector.join(hear(String.class)));
        } else {
            introduce(this);
            connect(hearAddress());
        }
    }

    /** Opens a port in some node, whose peer is what the other side's {@link #host()} returns. */
    Port visitFrom(Node home) throws InterruptedException {
        Port port = home.unlinked();
        if (node.isConnected()) {
            return port.use(port.connector.join(hear(String.class)));
        }
        port.connect(peer.address());
        return port;
    }

    Port host() {
        if (!node.isConnected()) {
            return this;
        }
        Port port = node.unlinked();
        return port.use(port.connector.serve(this::tell));
    }

    /** Where an error breaks the connection, checks that this side is told so, and makes a new one. */
    void recover() throws InterruptedException {
        if (info.errorsBreakConnection()) {
            node.progressUntil("the end of the connection", peer::hasFailed);
            meet();
            relink();
        }
    }

    void tell(Serializable value) {
        line.send(value);
    }

    <T> T hear(Class<T> type) throws InterruptedException {
        node.progressUntil("word from the other side", this::hasWord);
        return type.cast(line.take());
    }

    /** Returns whether {@link #hear} would return at once. */
    boolean hasWord() throws InterruptedException {
        return line.await(Duration.ZERO);
    }

    /** Waits until the other side has come to its matching call. */
    void meet() throws InterruptedException {
        tell(MEETING);
        assertEquals(MEETING, hear(Object.class));
    }

    /**
     * Meets, but advances the domain so seldom that a completion which the other side got too early shows: what it
     * promised has not happened when this returns.
     */
    void meetReluctantly() throws InterruptedException {
        node.waitFor(
                "the other side", () -> line.await(Node.MOMENT.multipliedBy(2)), () -> node.progress(Duration.ZERO));
        meet();
    }

    /** Meets, gives what is under way a moment to arrive, and meets again. */
    void settle() throws InterruptedException {
        meet();
        node.progress(Node.MOMENT);
        meet();
    }

    void introduce(Port port) {
        tell(port.endpoint.address().toString());
    }

    Address hearAddress() throws InterruptedException {
        return Address.parse(hear(String.class));
    }

    void share(RemoteRegion region) {
        tell(region.toBytes());
    }

    /** Exposes a block with these contents, for the other side's {@link #hearRegion()}. */
    Block share(byte[] contents) {
        Block block = node.block(node.setup.memory == Memory.HEAP ? Memory.DIRECT : node.setup.memory, contents.length);
        share(expose(block.fill(contents)));
        return block;
    }

    RemoteRegion hearRegion() throws InterruptedException {
        return RemoteRegion.fromBytes(hear(byte[].class));
    }
}
