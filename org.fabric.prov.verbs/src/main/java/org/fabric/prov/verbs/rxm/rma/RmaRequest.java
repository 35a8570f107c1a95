package org.fabric.prov.verbs.rxm.rma;

import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.RdmaTransfer;
import org.fabric.prov.verbs.rxm.wire.Handshake.Feature;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.fabric.util.verbs.Pins;
import org.jspecify.annotations.Nullable;

/** A read or a write of a peer's region, at its initiator. The device makes it where it can, and otherwise packets do. */
final class RmaRequest extends RdmaTransfer {
    private final Statistics statistics;
    private final Pool<RmaRequest> pool;
    private State state = State.NEW;
    /** The packet that it is about to send, or whose answer it awaits. */
    private PacketType request = PacketType.READ;
    /** Whether it is a write that may have been made when its queue pair was lost. */
    private boolean inDoubt;

    /**
     * The life of an access. With libfabric it goes from {@code NEW} to {@code ON_DEVICE}, and ends there.
     *
     * <pre>{@code
     * NEW --the device can make it in one piece--> ON_DEVICE <--an inquiry is granted--+
     *  |                                              |                                |
     *  |           there is remote data to report, or the queue pair is lost           |
     *  |                                              v                                |
     *  +-----------------otherwise----------------> ASKING -----it has been sent----> ASKED
     *                                                                                  |
     *                                              STREAMING <---a write is pulled-----+
     * }</pre>
     */
    private enum State {
        /** It has not chosen its way, because the peer's abilities may not be known yet. */
        NEW,
        ON_DEVICE,
        /** It waits for room to send a request. */
        ASKING,
        ASKED,
        STREAMING
    }

    RmaRequest(
            TransportHost host,
            Statistics statistics,
            Pins.Policy pinning,
            int maxRequestBytes,
            Pool<RmaRequest> pool) {
        super(host, pinning, maxRequestBytes);
        this.statistics = statistics;
        this.pool = pool;
    }

    void start(Operation access) {
        carry(access);
        state = State.NEW;
        inDoubt = false;
        remote.clear();
        remote.add(access.remoteAddress(), length, access.key());
        queueRdma();
    }

    @Override
    public boolean advance() {
        return switch (state) {
            case NEW -> choose();
            case ON_DEVICE -> move();
            case ASKING -> sendRequest();
            case STREAMING -> sendStream();
            case ASKED -> throw new IllegalStateException("an access is queued while it waits for an answer");
        };
    }

    @Override
    public void abandon(Failure why) {
        if (state == State.ASKED || state == State.STREAMING) {
            abortPeer(null);
        }
        fail(why);
    }

    @Override
    protected void received(Packet reply) {
        PacketType type = reply.type();
        boolean asked = state == State.ASKED;
        if (asked && type == PacketType.DONE && request == PacketType.INQUIRY) {
            inquiryGranted();
        } else if (asked && type == PacketType.PULL && request == PacketType.WRITE) {
            state = State.STREAMING;
            pulled(reply);
        } else if (asked && type == PacketType.DATA && request == PacketType.READ) {
            if (receiveStream(reply)) {
                complete();
            }
        } else if ((asked || state == State.STREAMING) && type == PacketType.DONE && isWrite()) {
            complete();
        } else {
            super.received(reply);
        }
    }

    /** libfabric expects remote data as immediate data. One of our endpoints gets all 8 bytes in a packet afterwards. */
    @Override
    protected boolean hasImmediate() {
        return operation().hasData() && !channel().isExtended();
    }

    @Override
    protected void moved() {
        statistics.count(isWrite() ? Statistic.WRITE_DEVICE : Statistic.READ_DEVICE);
        if (operation().hasData() && channel().isExtended()) {
            ask(PacketType.WRITTEN);
        } else {
            complete();
        }
    }

    @Override
    protected void moveInPackets() {
        statistics.count(isWrite() ? Statistic.WRITE_EMULATED : Statistic.READ_EMULATED);
        ask(isWrite() ? PacketType.WRITE : PacketType.READ);
    }

    /** The target's answer gives the exact error if there is one, and shows that no piece can still arrive. */
    @Override
    protected void writeInterrupted() {
        inDoubt = true;
        ask(PacketType.INQUIRY);
    }

    /** The device has stopped already, so it holds none of this transfer's memory. */
    @Override
    protected void workRefused(Failure why) {
        leaveDevice();
        fail(why);
    }

    @Override
    protected boolean isTransmittingByRdma() {
        return hasPendingPieces();
    }

    @Override
    protected void recycle() {
        leaveDevice();
        pool.give(this);
    }

    private boolean isWrite() {
        return operation().kind() == Completion.Kind.WRITE;
    }

    private boolean choose() {
        boolean extended = channel().isExtended();
        if (extended && !suitsDevice()) {
            moveInPackets();
            return true;
        }
        Failure impossible = whyDeviceCannot();
        if (impossible != null) {
            fail(impossible);
            return true;
        }
        prepare(isWrite());
        // The device would make the pieces ahead of a bad one, and a refused access must change nothing.
        if (extended && isSplit()) {
            ask(PacketType.INQUIRY);
            return true;
        }
        state = State.ON_DEVICE;
        return move();
    }

    /** A device does not check the key of an empty access, and a short write's remote data is quicker in one packet. */
    private boolean suitsDevice() {
        return channel().peerHas(isWrite() ? Feature.DEVICE_WRITES : Feature.DEVICE_READS)
                && length > (operation().hasData() ? Packet.MAX_SHORT_WRITE : 0)
                && fitsDevice(operation().key());
    }

    private @Nullable Failure whyDeviceCannot() {
        Operation access = operation();
        if (!isWrite() && !channel().rdma().canRead()) {
            return Denial.NO_CAPABILITY.failureOf(access);
        }
        if (!fitsDevice(access.key())) {
            return Denial.UNKNOWN_KEY.failureOf(access);
        }
        if (hasImmediate() && !fitsDevice(access.data())) {
            return new Failure(
                    ErrorCode.INVALID_ARGUMENT,
                    link().source() + " runs libfabric, whose writes have 4 bytes of remote data, and not 0x"
                            + Long.toHexString(access.data()));
        }
        return null;
    }

    /** A device's keys and immediate data have 32 bits. */
    private static boolean fitsDevice(long value) {
        return value >>> Integer.SIZE == 0;
    }

    private void ask(PacketType type) {
        request = type;
        state = State.ASKING;
        queueRequest();
    }

    private boolean sendRequest() {
        int count = request == PacketType.WRITE && length <= Packet.MAX_SHORT_WRITE ? (int) length : 0;
        Packet packet = channel().start(request, count);
        if (packet == null) {
            return false;
        }
        Operation access = operation();
        copyOut(0, packet.bytes(), packet.payloadIndex(), count);
        packet.id(id)
                .control(isWrite() ? 1 : 0)
                .data(access.hasData(), access.data())
                .target(access.remoteAddress(), length, access.key());
        state = State.ASKED;
        channel().send(packet);
        return true;
    }

    private void inquiryGranted() {
        if (inDoubt) {
            fail(new Failure(
                    ErrorCode.IO_ERROR,
                    "the " + operation() + " may have been made in whole, in part or not at all, and was not repeated:"
                            + " the queue pair to " + link().source()
                            + " stopped under it; likely cause: a refused access or a closed buffer at either end"));
        } else {
            state = State.ON_DEVICE;
            queueRdma();
        }
    }
}
