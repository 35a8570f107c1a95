package org.fabric.prov.efa.protocol;

import org.fabric.api.Completion;
import org.fabric.prov.efa.peer.Features;
import org.fabric.prov.efa.peer.LinkState;
import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.send.PeerSender;
import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.transfer.TransferPools;
import org.fabric.prov.efa.transfer.TransferTable;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;

/** Picks the subprotocol for each operation to one peer, and starts it if the peer and the send queue have room. */
final class Initiator {
    private final TransportHost host;
    private final RemoteEndpoint peer;
    private final PeerSender sender;
    private final SendCredits credits;
    private final TransferTable transfers;
    private final TransferPools pools;
    private final Features features;
    private final Thresholds thresholds;
    private final Statistics statistics;
    private int nextMessageId;

    Initiator(
            TransportHost host,
            RemoteEndpoint peer,
            PeerSender sender,
            SendCredits credits,
            TransferTable transfers,
            TransferPools pools,
            Features features,
            Thresholds thresholds,
            Statistics statistics) {
        this.host = host;
        this.peer = peer;
        this.sender = sender;
        this.credits = credits;
        this.transfers = transfers;
        this.pools = pools;
        this.features = features;
        this.thresholds = thresholds;
        this.statistics = statistics;
    }

    /** Returns whether there is credit and room for a request of so many packets. */
    boolean canRequest(int packets) {
        return credits.allow(packets) && sender.hasRoom(packets);
    }

    /** Sends a message that has no operation, or returns false if it would have to wait. */
    boolean inject(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if (!canSendShort(1, length)) {
            return false;
        }
        Packet header = sender.header(credits.mustConfirm() ? PacketType.DC_EAGER_RTM : PacketType.EAGER_RTM)
                .withTag(tagged, tag)
                .withData(hasData, data)
                .set(Field.MESSAGE_ID, nextMessageId++);
        if (credits.mustConfirm()) {
            pools.eagerOrMediumSend().inject(transfers, header, buffer, offset, length);
        } else {
            WorkRequest packet = sender.prepare(WorkRequest.Kind.INJECT, header);
            sender.send(packet.append(buffer, offset, length), PeerSender.NO_TRANSFER);
        }
        credits.spendOnMessage(length);
        requested(1, Statistic.SENT_EAGER);
        return true;
    }

    /** Starts an operation, or returns false if it must wait. The session is then resumed when it may not have to. */
    boolean start(Operation operation) {
        if (operation.kind() == Completion.Kind.SEND) {
            return operation.length() <= Thresholds.MAX_MEDIUM_BYTES ? sendShort(operation) : sendLong(operation);
        }
        // Only the handshake says whether the peer has RDMA, and whether it will report a refusal.
        if (!isEstablished() || !canRequest(1)) {
            return false;
        }
        switch (operation.kind()) {
            case WRITE -> write(operation);
            case READ -> read(operation);
            default -> {
                pools.atomicRequest().start(transfers, operation, nextMessageId++);
                requested(1, Statistic.ATOMICS);
            }
        }
        return true;
    }

    private boolean sendShort(Operation send) {
        int length = (int) send.length();
        int segmentBytes = thresholds.maxEagerBytes();
        int packets = Math.max(1, (length + segmentBytes - 1) / segmentBytes);
        if (!canSendShort(packets, length)) {
            return false;
        }
        if (packets > 1 && failsToLeaveDevice(send)) {
            return true;
        }
        boolean confirmed = send.wantsDelivery() || credits.mustConfirm();
        pools.eagerOrMediumSend().start(transfers, send, nextMessageId++, segmentBytes, confirmed);
        credits.spendOnMessage(length);
        requested(packets, packets == 1 ? Statistic.SENT_EAGER : Statistic.SENT_MEDIUM);
        return true;
    }

    /** A medium message cannot be withdrawn once its first packet has left, so all its bytes must be on the host by then. */
    private boolean failsToLeaveDevice(Operation send) {
        if (!send.payload().isOnDevice()) {
            return false;
        }
        send.payload().hold(0);
        Failure damage = Failure.ofMemory(send.payload(), send.length());
        if (damage != null) {
            host.fail(send, damage);
        }
        return damage != null;
    }

    /** A receiver under pressure is sent no more than one medium message's worth of bytes that it has not confirmed. */
    private boolean canSendShort(int packets, int length) {
        return credits.allowMessage(length)
                && (!credits.mustConfirm() || transfers.unconfirmedBytes() + length <= Thresholds.MAX_MEDIUM_BYTES)
                && canRequest(packets);
    }

    private boolean sendLong(Operation send) {
        boolean mayBeRead = send.length() >= thresholds.minLongReadBytes() && features.canRead();
        if ((mayBeRead && !isEstablished()) || !canRequest(1)) {
            return false;
        }
        int messageId = nextMessageId++;
        if (mayBeRead
                && features.sharesReads(peer.handshake())
                && pools.longReadSend().start(transfers, send, messageId)) {
            credits.expectReading(send.length());
            requested(1, Statistic.SENT_LONGREAD);
        } else {
            pools.longCtsSend().startMessage(transfers, send, messageId);
            requested(1, Statistic.SENT_LONGCTS);
        }
        return true;
    }

    /** The device's immediate has 32 bits and no offset, and cannot be held back, so remote data goes in a packet. */
    private void write(Operation write) {
        if (!write.hasData() && features.writesRegionsOf(peer.handshake()) && startRdma(write)) {
            statistics.count(Statistic.WRITE_DEVICE);
            return;
        }
        if (write.length() <= thresholds.maxEagerBytes()) {
            pools.eagerWrite().start(transfers, write);
        } else {
            pools.longCtsSend().startWrite(transfers, write);
        }
        requested(1, Statistic.WRITE_EMULATED);
    }

    private void read(Operation read) {
        if (features.readsRegionsOf(peer.handshake()) && startRdma(read)) {
            statistics.count(Statistic.READ_DEVICE);
            return;
        }
        pools.longCtsReceive().startRead(transfers, read, read.length() <= thresholds.maxEagerBytes());
        requested(1, Statistic.READ_EMULATED);
    }

    /** The device checks no key for an empty access, and would cut a key to 32 bits, so such accesses are emulated. */
    private boolean startRdma(Operation access) {
        return access.length() > 0
                && (access.key() >>> Integer.SIZE == 0 || !peer.isExtended())
                && pools.rdmaAccess().start(transfers, access);
    }

    private boolean isEstablished() {
        return peer.state() == LinkState.ESTABLISHED;
    }

    private void requested(int packets, Statistic subprotocol) {
        credits.spend(packets);
        statistics.count(subprotocol);
    }
}
