package org.fabric.prov.verbs.rxm;

import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.HostBuffer;

/** The sending half of a message: eager, segmented or by rendezvous. */
final class Send extends Transfer {
    private final ReadGrant grant = new ReadGrant();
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
        /** It is opening its memory to the receiver, who has not heard of it yet. */
        GRANTING,
        /** Its memory is open, or cannot be, and its announcement is next. */
        GRANTED,
        ANNOUNCED,
        PULLED,
        /** The receiver has it, and it ends when its windows are invalid. */
        REVOKING,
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

    /** Keeps an injected message until the link stands, or until its receipt comes. */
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
            case GRANTING -> bind();
            case GRANTED -> announce();
            case REVOKING -> invalidate();
            case SEGMENTING -> sendSegments();
            case WITHDRAWING -> withdraw();
            default -> stream();
        };
    }

    @Override
    void finished(Pipe.Work work) {
        if (stage == Stage.REVOKING) {
            grant.release();
            complete();
        } else if (stage == Stage.SENT) {
            complete();
        }
    }

    @Override
    void received(Packet reply) {
        boolean awaited = stage == Stage.ANNOUNCED || stage == Stage.PULLED || stage == Stage.AWAITING_RECEIPT;
        if (reply.type() == PacketType.DONE && awaited) {
            delivered(reply);
        } else if (reply.type() == PacketType.PROGRESS && stage == Stage.ANNOUNCED) {
            position = Math.max(position, Math.min(reply.length(), length));
        } else if (reply.type() == PacketType.PULL && stage == Stage.ANNOUNCED) {
            stage = Stage.PULLED;
            pulled(reply);
        } else {
            super.received(reply);
        }
    }

    /** Its windows went with the lane. A receiver that has heard of it now asks for packets. */
    @Override
    void laneLost() {
        grant.revoke();
        if (stage == Stage.REVOKING) {
            complete();
        } else if (stage == Stage.GRANTING || stage == Stage.GRANTED) {
            stage = Stage.QUEUED;
        }
    }

    @Override
    void fail(Failure why) {
        grant.revoke();
        if (stage == Stage.REVOKING) {
            complete();
        } else {
            super.fail(why);
        }
    }

    @Override
    public void abandon(Failure why) {
        if (stage == Stage.QUEUED || stage == Stage.GRANTING || stage == Stage.GRANTED || stage == Stage.REVOKING) {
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
        grant.revoke();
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
        if (hasOperation() || outbox().needsReceipts) {
            sendLast(describe(packet));
        } else {
            outbox().send(describe(packet), Outbox.INJECTED);
            end();
        }
        return true;
    }

    /** libfabric neither pulls nor splits a read, so it gets segments of what its device could not read at once. */
    private boolean sendLong() {
        RxmLink link = link();
        RxmTransport transport = link.transport;
        if (length <= transport.settings.segmentedBytes()
                || (!link.isExtended() && length > transport.adapter.port().maxBytes())) {
            return sendSegments();
        }
        if (transport.access.pairsServeReads()
                && operation().payload().buffer(0).isDirect()) {
            // Waiting for the lane here means that no receive is ever taken by a message that needs its sender to poll.
            Pipe pipe = link.rdmaPipe();
            if (pipe == null && !link.lane.isGivenUp()) {
                return false;
            }
            if (pipe != null && grant.open(transport, pipe.pair(), operation().payload())) {
                stage = Stage.GRANTING;
                return bind();
            }
        }
        if (!link.isExtended()) {
            return sendSegments();
        }
        stage = Stage.GRANTED;
        return announce();
    }

    private boolean bind() {
        Pipe pipe = link().rdmaPipe();
        if (pipe == null
                || !grant.bind(pipe)
                || (grant.hasWindows() && link().isExtended() && !link().lane.sendNotice())) {
            return false;
        }
        stage = Stage.GRANTED;
        return announce();
    }

    private boolean announce() {
        Packet packet = outbox().start(PacketType.RENDEZVOUS, 0);
        if (packet == null) {
            return false;
        }
        count(Statistic.SENT_RENDEZVOUS);
        if (grant.hasWindows()) {
            count(Statistic.SENT_WINDOWED);
        }
        stage = Stage.ANNOUNCED;
        outbox().send(
                        describe(packet)
                                .sources(grant.ranges())
                                .control(link().lane.mark()),
                        NONE);
        return true;
    }

    /** The application may fill its buffer anew once the send has ended, so the receiver's key must be useless by then. */
    private void delivered(Packet done) {
        if (stage == Stage.AWAITING_RECEIPT && done.control() == Outbox.HAS_ROOM) {
            outbox().needsReceipts = false;
        }
        if (!hasOperation()) {
            outbox().injectArrived();
            end();
        } else if (grant.hasWindows()) {
            leaveQueue();
            stage = Stage.REVOKING;
            outbox().queueRdma(this);
        } else {
            grant.release();
            complete();
        }
    }

    private boolean invalidate() {
        Pipe pipe = link().rdmaPipe();
        return pipe != null && grant.invalidate(pipe, id);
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
        boolean receipt = outbox().needsReceipts || (operation().wantsDelivery() && link().isExtended());
        stage = receipt ? Stage.AWAITING_RECEIPT : Stage.SENT;
        if (hasOperation()) {
            operation().sourceCopied();
        }
        outbox().send(packet.wantsReceipt(receipt), receipt ? NONE : id);
    }

    private Packet describe(Packet packet) {
        return packet.id(id).length(length).tag(tagged, tag).data(hasData, data);
    }
}
