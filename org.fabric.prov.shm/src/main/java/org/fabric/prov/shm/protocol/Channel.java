package org.fabric.prov.shm.protocol;

import java.util.Arrays;
import java.util.List;
import org.fabric.prov.shm.bulk.PayloadWriter;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ipc.IpcChannel;
import org.fabric.prov.shm.ring.Doorbell;
import org.fabric.prov.shm.ring.Gate;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.PartingLink;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** One end of a socket and its segment. Requests flow one way on it, and replies the other. */
abstract sealed class Channel permits Inbound, Outbound {
    /** The most frames that one poll takes from a ring, so that no peer can keep the others waiting. */
    static final int BATCH = 64;

    final TransportHost host;
    final Source source;
    final Connection connection;
    final Segment segment;
    final Doorbell doorbell;
    final Gate gate;
    final Owner owner;

    /** It is null unless device memory may go straight to and from the other side. */
    final @Nullable IpcChannel ipc;

    // The state that ActiveChannels keeps.
    boolean active;
    boolean listed;
    boolean workedSinceSweep;

    private final ActiveChannels activeChannels;
    private final Statistics statistics;
    private final boolean sender;
    private final Connection.PacketHandler packetHandler = this::interpret;

    /** Whether the other side may still act, so that the channel is polled. */
    private boolean live = true;

    /** The link that a channel belongs to. Each event may close the channel. */
    interface Owner {
        /** The other side has closed its socket, or has refused the connection. */
        void hungUp(Failure why);

        void cutOff(Violation violation);

        /** The other side has sealed the channel. */
        void handOver();

        /** Returns the ring in which an answer to a message would leave, if there is one yet. */
        @Nullable
        RingWriter answerRing();
    }

    Channel(
            TransportHost host,
            Source source,
            Connection connection,
            @Nullable IpcChannel ipc,
            boolean sender,
            boolean sealable,
            Owner owner,
            ActiveChannels activeChannels,
            Statistics statistics) {
        this.host = host;
        this.source = source;
        this.connection = connection;
        this.ipc = ipc;
        this.owner = owner;
        this.sender = sender;
        this.activeChannels = activeChannels;
        this.statistics = statistics;
        segment = connection.segment();
        gate = new Gate(segment, sealable);
        doorbell = new Doorbell(segment.memory(), sender, this::wakeOtherSide);
    }

    /** Takes the quickest look that can tell whether {@link #advance} is worth a call. */
    abstract boolean mayHaveWork();

    /** Does a bounded amount of work, and returns how much. */
    abstract int advance();

    /** Returns whether anything is awaited from the other side. */
    abstract boolean isListening();

    /** Returns whether it has work that waits for this side, and so must be polled although no doorbell will ring. */
    abstract boolean isHeldBack();

    abstract boolean isFlushed();

    /** See {@link Transport#drained()}. */
    abstract long drained();

    /** Fails every operation on the channel. */
    abstract void failAll(Failure why);

    abstract void addTo(Statistics statistics);

    /** Acts on a packet other than a doorbell, and returns why it ends the link, if it does. */
    @Nullable
    Failure interpret(byte[] packet, @Nullable NativeFile file) {
        for (Segment.Ring ring : sender ? List.of(Segment.READS) : List.of(Segment.REQUESTS, Segment.BULK)) {
            if (Arrays.equals(packet, segment.bounceBuffer(ring).packet())) {
                segment.bounceBuffer(ring).accept(file);
                return null;
            }
        }
        return Violations.by(source, Violations.of("a stray packet on the socket", packet.length));
    }

    /** Follows each round of packets. */
    void socketRead() {}

    /** Returns the writer for one of this side's rings. */
    final PayloadWriter payloadWriter(Segment.Ring ring) {
        return new PayloadWriter(segment, ring, connection::send, host.engine().clock(), statistics);
    }

    /** Starts to watch the socket. If that throws, the caller still owns the connection. */
    final void open() {
        connection.watch(host.engine(), this::readSocket);
        statistics.add(Statistic.CHANNELS, 1);
        if (ipc != null) {
            ipc.open();
        }
    }

    /**
     * The JIT compiles this while the channel is still mostly idle, and has no profile of the work then. So the work
     * lies two calls down, which keeps it out of that compilation, and gives it one of its own later.
     */
    final int poll() {
        try {
            return mayHaveWork() ? serve() : 0;
        } catch (Violation violation) {
            owner.cutOff(violation);
            return 1;
        }
    }

    private int serve() {
        int work = advance();
        // A hand-over closes the channel from within.
        if (work > 0 && live) {
            served(work);
        }
        return work;
    }

    final void served(int work) {
        workedSinceSweep = true;
        doorbell.served(work);
    }

    /** Leaves signals of parting, which the other side takes when it next reads the socket. */
    final void signal(int signals) {
        segment.addSignals(sender, signals);
        wakeOtherSide();
    }

    /** Has the channel polled again. */
    final void activate() {
        if (live) {
            doorbell.unpark();
            activeChannels.add(this);
        }
    }

    /** Ends everything but the segment, from which messages can still be taken. */
    final void disconnect(Failure why) {
        if (live) {
            failAll(why);
            if (ipc != null) {
                ipc.close();
            }
            live = false;
            active = false;
            connection.closeSocket(host.engine());
        }
    }

    final void close(Failure why) {
        disconnect(why);
        statistics.add(Statistic.CHANNELS, -1);
        addTo(statistics);
        connection.close(host.engine());
    }

    private void wakeOtherSide() {
        statistics.add(Statistic.DOORBELLS, 1);
        connection.ring();
    }

    /** Acts on the packets that have come, and on the other side's hanging up. */
    final void readSocket() {
        if (!live) {
            return;
        }
        Failure end = connection.read(BATCH, source.address(), packetHandler);
        if (end != null) {
            owner.hungUp(end);
        } else {
            socketRead();
            if (ipc != null) {
                ipc.onDoorbell();
            }
            activate();
            int signals = segment.takeSignals(!sender) & PartingLink.ALL_SIGNALS;
            if (signals != 0) {
                host.signaled(source, signals);
            }
        }
    }
}
