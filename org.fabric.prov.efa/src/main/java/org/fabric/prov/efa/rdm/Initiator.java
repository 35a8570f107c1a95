package org.fabric.prov.efa.rdm;

import org.fabric.api.Completion;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.HostBuffer;
import org.jspecify.annotations.Nullable;

/** Picks the protocol of each operation, and makes its request. */
final class Initiator {
    static final int MAX_MEDIUM_BYTES = 64 << 10;

    private final RdmTransport transport;

    Initiator(RdmTransport transport) {
        this.transport = transport;
    }

    /** Starts the headers of a message. */
    static Packet message(Link link, PacketType type, Operation send, int messageId) {
        return link.outbox
                .header(type)
                .withTag(send.isTagged(), send.tag())
                .withData(send.hasData(), send.data())
                .set(Field.MESSAGE_ID, messageId);
    }

    /** Sends a message that has no operation. The link must be able to make a request. */
    void inject(
            Link link,
            boolean tagged,
            long tag,
            boolean hasData,
            long data,
            HostBuffer buffer,
            long offset,
            int length) {
        Work work = link.outbox.take(link.outbox
                .header(PacketType.EAGER_RTM)
                .withTag(tagged, tag)
                .withData(hasData, data)
                .set(Field.MESSAGE_ID, link.nextMessageId++));
        buffer.copyTo(offset, work.bytes, work.index + work.length, length);
        work.length += length;
        work.isInject = true;
        link.outbox.send(work);
        made(link, 1, Statistic.SENT_EAGER);
    }

    /** Starts an operation, or returns false if it must wait; the link is then pumped when it may not have to. */
    boolean start(Link link, Operation operation) {
        if (operation.kind() == Completion.Kind.SEND) {
            return operation.length() <= MAX_MEDIUM_BYTES ? sendShort(link, operation) : sendLong(link, operation);
        }
        // Only the handshake says whether the peer has RDMA, and whether it will report a refusal.
        if (!link.isKnown() || !link.canRequest(1)) {
            return false;
        }
        switch (operation.kind()) {
            case WRITE -> write(link, operation);
            case READ -> read(link, operation);
            default -> atomic(link, operation);
        }
        return true;
    }

    private boolean sendShort(Link link, Operation send) {
        int length = (int) send.length();
        int packets = Math.max(1, (length + capacity() - 1) / capacity());
        if (!link.canRequest(packets)) {
            return false;
        }
        boolean receipt = send.wantsDelivery();
        PacketType eager = receipt ? PacketType.DC_EAGER_RTM : PacketType.EAGER_RTM;
        PacketType medium = receipt ? PacketType.DC_MEDIUM_RTM : PacketType.MEDIUM_RTM;
        ShortRequest request = shortRequest(link, send, receipt ? PacketType.RECEIPT : null);
        Packet header = message(link, packets == 1 ? eager : medium, send, link.nextMessageId++)
                .set(Field.SEND_ID, request.id)
                .set(Field.LENGTH, length);
        int offset = 0;
        for (; length - offset > capacity(); offset += capacity()) {
            link.outbox.send(
                    link.outbox.take(header.set(Field.OFFSET, offset)).append(send.payload(), offset, capacity()));
        }
        request.finishWith(
                link.outbox.take(header.set(Field.OFFSET, offset)).append(send.payload(), offset, length - offset));
        made(link, packets, packets == 1 ? Statistic.SENT_EAGER : Statistic.SENT_MEDIUM);
        return true;
    }

    private boolean sendLong(Link link, Operation send) {
        boolean mayBeRead = send.length() >= transport.settings.longReadBytes() && transport.abilities.canRead();
        if ((mayBeRead && !link.isKnown()) || !link.canRequest(1)) {
            return false;
        }
        if (mayBeRead
                && transport.abilities.sharesReads(link.handshake())
                && transport.pools.readOffers.take().start(link, send)) {
            made(link, 1, Statistic.SENT_LONGREAD);
        } else {
            PacketType type = send.wantsDelivery() ? PacketType.DC_LONGCTS_RTM : PacketType.LONGCTS_RTM;
            transport.pools.outflows.take().request(link, send, message(link, type, send, link.nextMessageId++));
            made(link, 1, Statistic.SENT_LONGCTS);
        }
        return true;
    }

    /** The device's immediate has 32 bits and no offset, and cannot be held back, so remote data goes in a packet. */
    private void write(Link link, Operation write) {
        if (!write.hasData() && transport.abilities.writesRegionsOf(link.handshake()) && byDevice(link, write)) {
            transport.count(Statistic.WRITE_DEVICE);
            return;
        }
        boolean receipt = needsReceipt(link, write);
        if (write.length() <= capacity()) {
            ShortRequest request = shortRequest(link, write, receipt ? PacketType.RECEIPT : null);
            Packet header = access(link, receipt ? PacketType.DC_EAGER_RTW : PacketType.EAGER_RTW, write);
            Work work = link.outbox.take(header.set(Field.SEND_ID, request.id));
            request.finishWith(work.append(write.payload(), 0, (int) write.length()));
        } else {
            Packet header = access(link, receipt ? PacketType.DC_LONGCTS_RTW : PacketType.LONGCTS_RTW, write);
            transport.pools.outflows.take().request(link, write, header);
        }
        made(link, 1, Statistic.WRITE_EMULATED);
    }

    private void read(Link link, Operation read) {
        if (transport.abilities.readsRegionsOf(link.handshake()) && byDevice(link, read)) {
            transport.count(Statistic.READ_DEVICE);
            return;
        }
        Inflow inflow = transport.pools.inflows.take().open(link, Inflow.Role.READ, read.length(), Transfer.NONE, 0);
        inflow.carry(read);
        inflow.request(access(link, read.length() <= capacity() ? PacketType.SHORT_RTR : PacketType.LONGCTS_RTR, read));
        made(link, 1, Statistic.READ_EMULATED);
    }

    private void atomic(Link link, Operation operation) {
        Atomic atomic = operation.atomic();
        PacketType type;
        PacketType answer;
        if (operation.fetches()) {
            type = atomic.compares() ? PacketType.COMPARE_RTA : PacketType.FETCH_RTA;
            answer = PacketType.ATOMRSP;
        } else {
            type = needsReceipt(link, operation) ? PacketType.DC_WRITE_RTA : PacketType.WRITE_RTA;
            answer = type.wantsReceipt() ? PacketType.RECEIPT : null;
        }
        ShortRequest request = shortRequest(link, operation, answer);
        Work work = link.outbox.take(access(link, type, operation)
                .set(Field.MESSAGE_ID, link.nextMessageId++)
                .set(Field.DATATYPE, atomic.type().code())
                .set(Field.OPERATION, atomic.operationCode())
                .set(Field.SEND_ID, request.id)
                .set(Field.RECEIVE_ID, request.id));
        work.append(operation.payload(), 0, (int) operation.length());
        if (atomic.compares()) {
            work.append(operation.compare(), 0, (int) operation.length());
        }
        request.finishWith(work);
        made(link, 1, Statistic.ATOMICS);
    }

    /** The device checks no key for an empty access, and would cut a key to 32 bits. */
    private boolean byDevice(Link link, Operation access) {
        long key = access.key();
        return access.length() > 0
                && (key >>> Integer.SIZE == 0 || !link.isExtended())
                && transport.pools.deviceAccesses.take().start(link, access);
    }

    /** An access to a peer that reports refusals must stay pending until it is known that there is none. */
    private static boolean needsReceipt(Link link, Operation access) {
        return access.wantsDelivery() || link.isExtended();
    }

    private static Packet access(Link link, PacketType type, Operation access) {
        Packet header = link.outbox.header(type).withData(access.hasData(), access.data());
        header.targets().add(access.remoteAddress(), access.length(), access.key());
        return header;
    }

    private ShortRequest shortRequest(Link link, Operation operation, @Nullable PacketType answer) {
        return transport.pools.shortRequests.take().open(link, operation, answer);
    }

    private void made(Link link, int packets, Statistic protocol) {
        link.credits.spend(packets);
        transport.count(protocol);
    }

    /** Returns the payload that fits a request, whatever its headers. */
    private int capacity() {
        return transport.channel.packetBytes() - Packet.MAX_HEADER_SIZE;
    }
}
