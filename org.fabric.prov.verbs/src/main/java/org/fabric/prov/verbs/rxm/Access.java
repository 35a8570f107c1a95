package org.fabric.prov.verbs.rxm;

import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.prov.verbs.rxm.wire.Greeting.Feature;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;

/** A read or a write of a peer's region, at its initiator. */
final class Access extends Rdma {
    private Stage stage = Stage.NEW;
    private PacketType request = PacketType.READ;
    private boolean inDoubt;

    private enum Stage {
        /** The peer's abilities may not be known yet. */
        NEW,
        ON_DEVICE,
        ASKING,
        ASKED,
        PULLED
    }

    void start(RxmLink link, Operation access) {
        open(link, access.length());
        carry(access);
        stage = Stage.NEW;
        inDoubt = false;
        remote.clear();
        remote.add(access.remoteAddress(), length, access.key());
        outbox().queueRdma(this);
    }

    @Override
    boolean advance() {
        return switch (stage) {
            case NEW -> choose();
            case ON_DEVICE -> move();
            case ASKING -> sendRequest();
            default -> stream();
        };
    }

    @Override
    boolean hasImmediate() {
        return operation().hasData() && !link().isExtended();
    }

    @Override
    void moved() {
        count(isWrite() ? Statistic.WRITE_DEVICE : Statistic.READ_DEVICE);
        if (operation().hasData() && link().isExtended()) {
            ask(PacketType.WRITTEN);
        } else {
            complete();
        }
    }

    @Override
    void moveBySoftware() {
        count(isWrite() ? Statistic.WRITE_EMULATED : Statistic.READ_EMULATED);
        ask(isWrite() ? PacketType.WRITE : PacketType.READ);
    }

    /** The target's answer gives the exact error if there is one, and shows that no piece can still arrive. */
    @Override
    void interrupted() {
        inDoubt = true;
        ask(PacketType.INQUIRY);
    }

    @Override
    void received(Packet reply) {
        PacketType type = reply.type();
        boolean asked = stage == Stage.ASKED;
        if (asked && type == PacketType.DONE && request == PacketType.INQUIRY) {
            granted();
        } else if (asked && type == PacketType.PULL && request == PacketType.WRITE) {
            stage = Stage.PULLED;
            pulled(reply);
        } else if (asked && type == PacketType.DATA && request == PacketType.READ) {
            if (absorb(reply)) {
                complete();
            }
        } else if ((asked || stage == Stage.PULLED) && type == PacketType.DONE && isWrite()) {
            complete();
        } else {
            super.received(reply);
        }
    }

    @Override
    public void abandon(Failure why) {
        if (stage == Stage.ASKED || stage == Stage.PULLED) {
            abortPeer(null);
        }
        fail(why);
    }

    /** Ends it because the device has failed one of its pieces, and stopped. */
    void refused(Failure why) {
        leaveDevice();
        fail(why);
    }

    @Override
    void recycle(Pools pools) {
        leaveDevice();
        pools.accesses.give(this);
    }

    private void granted() {
        if (inDoubt) {
            fail(new Failure(
                    ErrorCode.IO_ERROR,
                    "the " + operation()
                            + " may have been made in whole, in part or not at all, and was not repeated: the queue pair to "
                            + link().source()
                            + " stopped under it; likely cause: a refused access or a closed buffer at either end"));
        } else {
            stage = Stage.ON_DEVICE;
            outbox().queueRdma(this);
        }
    }

    private boolean isWrite() {
        return operation().kind() == Completion.Kind.WRITE;
    }

    private boolean choose() {
        boolean extended = link().isExtended();
        if (extended && !suitsDevice()) {
            moveBySoftware();
            return true;
        }
        if (!isWrite() && !link().connection().canRead()) {
            fail(Denial.NO_CAPABILITY.failureOf(operation()));
            return true;
        }
        if (operation().key() >>> Integer.SIZE != 0) {
            fail(Denial.UNKNOWN_KEY.failureOf(operation()));
            return true;
        }
        if (hasImmediate() && operation().data() >>> Integer.SIZE != 0) {
            fail(new Failure(
                    ErrorCode.INVALID_ARGUMENT,
                    link().source() + " runs libfabric, whose writes have 4 bytes of remote data, and not 0x"
                            + Long.toHexString(operation().data())));
            return true;
        }
        prepare(isWrite());
        // The device would make the pieces before a bad one, and a refused access must change nothing.
        if (extended && isSplit()) {
            ask(PacketType.INQUIRY);
            return true;
        }
        stage = Stage.ON_DEVICE;
        return move();
    }

    /** A device does not look at the key of an empty access, and knows only its lower half. */
    private boolean suitsDevice() {
        return link().peerHas(isWrite() ? Feature.DEVICE_WRITES : Feature.DEVICE_READS)
                && length > (operation().hasData() ? Packet.MAX_SHORT_WRITE : 0)
                && operation().key() >>> Integer.SIZE == 0;
    }

    private void ask(PacketType type) {
        request = type;
        stage = Stage.ASKING;
        outbox().queueRequest(this);
    }

    private boolean sendRequest() {
        int count = request == PacketType.WRITE && length <= Packet.MAX_SHORT_WRITE ? (int) length : 0;
        Packet packet = outbox().start(request, count);
        if (packet == null) {
            return false;
        }
        Operation access = operation();
        copyOut(0, packet.bytes(), packet.payloadIndex(), count);
        packet.id(id)
                .control(isWrite() ? 1 : 0)
                .data(access.hasData(), access.data())
                .target(access.remoteAddress(), length, access.key());
        stage = Stage.ASKED;
        outbox().send(packet, NONE);
        return true;
    }
}
