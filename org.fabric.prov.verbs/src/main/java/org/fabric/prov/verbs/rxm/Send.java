package org.fabric.prov.verbs.rxm;

import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.verbs.Pins;

/** The sending half of a message: eager, segmented or by rendezvous. */
final class Send extends Transfer {
    private final Pins pins = new Pins();
    private Stage stage = Stage.QUEUED;
    private boolean tagged;
    private long tag;
    private boolean hasData;
    private long data;

    private enum Stage {
        QUEUED,
        SEGMENTING,
        /** Its buffer closed between two segments. */
        WITHDRAWING,
        ANNOUNCED,
        PULLED,
        /** It ends when the device has delivered its last packet. */
        SENT,
        /** It ends when the peer says so. */
        AWAITING_RECEIPT
    }

    void start(RxmLink link, Operation send) {
        open(link, send.length());
        carry(send);
        queue(send.isTagged(), send.tag(), send.hasData(), send.data());
    }

    /** Keeps an injected message until the link stands. */
    void start(
            RxmLink link,
            boolean isTagged,
            long newTag,
            boolean withData,
            long newData,
            HostBuffer buffer,
            long offset,
            int bytes) {
        open(link, bytes);
        buffer.copyTo(offset, keepCopy(bytes), 0, bytes);
        queue(isTagged, newTag, withData, newData);
    }

    @Override
    boolean advance() {
        return switch (stage) {
            case QUEUED -> length <= Packet.MAX_BODY ? sendWhole() : sendLong();
            case SEGMENTING -> sendSegments();
            case WITHDRAWING -> withdraw();
            default -> stream();
        };
    }

    @Override
    void finished(Pipe.Work work) {
        if (stage == Stage.SENT) {
            complete();
        }
    }

    @Override
    void received(Packet reply) {
        boolean awaited = stage == Stage.ANNOUNCED || stage == Stage.PULLED || stage == Stage.AWAITING_RECEIPT;
        if (reply.type() == PacketType.DONE && awaited) {
            complete();
        } else if (reply.type() == PacketType.PULL && stage == Stage.ANNOUNCED) {
            stage = Stage.PULLED;
            pulled(reply);
        } else {
            super.received(reply);
        }
    }

    @Override
    public void abandon(Failure why) {
        if (stage == Stage.QUEUED) {
            fail(why);
        } else if (!link().isExtended()) {
            link().cutFor(why);
            fail(why);
        } else if (stage == Stage.SEGMENTING) {
            stage = Stage.WITHDRAWING;
            failOperation(why);
        } else {
            abortPeer(null);
            fail(why);
        }
    }

    @Override
    void recycle(Pools pools) {
        pins.release();
        pools.sends.give(this);
    }

    private void queue(boolean isTagged, long newTag, boolean withData, long newData) {
        stage = Stage.QUEUED;
        tagged = isTagged;
        tag = newTag;
        hasData = withData;
        data = newData;
        outbox().queueRequest(this);
    }

    private boolean sendWhole() {
        Packet packet = outbox().start(PacketType.EAGER, (int) length);
        if (packet == null) {
            return false;
        }
        count(Statistic.SENT_EAGER);
        copyOut(0, packet.bytes(), packet.payloadIndex(), (int) length);
        if (hasOperation()) {
            sendLast(describe(packet));
        } else {
            outbox().send(describe(packet), Outbox.INJECTED);
            end();
        }
        return true;
    }

    /** libfabric neither pulls nor splits a read, so it gets segments of what its device could not read at once. */
    private boolean sendLong() {
        RxmTransport transport = link().transport;
        if (length > transport.settings.segmentedBytes()
                && (link().isExtended() || length <= transport.adapter.port().maxBytes())) {
            Packet packet = outbox().start(PacketType.RENDEZVOUS, 0);
            if (packet == null) {
                return false;
            }
            if (pins.offer(transport.lender, operation().payload()) || link().isExtended()) {
                count(Statistic.SENT_RENDEZVOUS);
                stage = Stage.ANNOUNCED;
                outbox().send(describe(packet).sources(pins.ranges()), NONE);
                return true;
            }
        }
        return sendSegments();
    }

    private boolean sendSegments() {
        while (position < length) {
            int count = (int) Math.min(Packet.MAX_BODY, length - position);
            Packet packet = outbox().start(PacketType.SEGMENT, count);
            if (packet == null) {
                return false;
            }
            stage = Stage.SEGMENTING;
            copyOut(position, packet.bytes(), packet.payloadIndex(), count);
            describe(packet).segment(position);
            position += count;
            if (position < length) {
                outbox().send(packet, NONE);
            } else {
                count(Statistic.SENT_SEGMENTED);
                sendLast(packet);
            }
        }
        return true;
    }

    private boolean withdraw() {
        Packet packet = outbox().start(PacketType.SEGMENT, 0);
        if (packet == null) {
            return false;
        }
        outbox().send(describe(packet).segment(position), NONE);
        end();
        return true;
    }

    private void sendLast(Packet packet) {
        boolean receipt = operation().wantsDelivery() && link().isExtended();
        stage = receipt ? Stage.AWAITING_RECEIPT : Stage.SENT;
        operation().sourceCopied();
        outbox().send(packet.wantsReceipt(receipt), id);
    }

    private Packet describe(Packet packet) {
        return packet.id(id).length(length).tag(tagged, tag).data(hasData, data);
    }
}
