package org.fabric.itest.conformance;

import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Capability.WRITE;

import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;

/** Every call that starts an operation on local memory, for tests that hold for all of them. */
enum Call implements Variant {
    SEND_MESSAGE(MSG, SEND),
    SEND_SPANS(MSG, SEND),
    INJECT_MESSAGE(MSG, SEND),
    RECEIVE_MESSAGE(MSG, RECV),
    RECEIVE_SPANS(MSG, RECV),
    SEND_TAGGED(TAGGED, SEND),
    SEND_TAGGED_SPANS(TAGGED, SEND),
    INJECT_TAGGED(TAGGED, SEND),
    RECEIVE_TAGGED(TAGGED, RECV),
    RECEIVE_TAGGED_SPANS(TAGGED, RECV),
    WRITE_REGION(RMA, WRITE),
    WRITE_SPANS(RMA, WRITE),
    INJECT_WRITE(RMA, WRITE),
    READ_REGION(RMA, READ),
    READ_SPANS(RMA, READ),
    PLAIN_ATOMIC(ATOMIC, WRITE),
    FETCH_ATOMIC(ATOMIC, READ),
    COMPARE_ATOMIC(ATOMIC, READ);

    final Capability primary;
    final Capability direction;

    Call(Capability primary, Capability direction) {
        this.primary = primary;
        this.direction = direction;
    }

    @Override
    public void adjust(Set<Capability> needs, Info entry) {
        needs.addAll(Set.of(primary, direction));
        if (direction != RECV) {
            needs.remove(DIRECTED_RECV);
        }
    }

    boolean injects() {
        return this == INJECT_MESSAGE || this == INJECT_TAGGED || this == INJECT_WRITE;
    }

    /** Returns the peer for a call that need not name a source. */
    Peer peerOf(Port port) {
        return direction == RECV ? null : port.peer;
    }

    boolean changesMemory() {
        return direction == RECV || direction == READ;
    }

    /** Makes the call on a range. A receive names {@code peer} as its source, and a region is used from its start. */
    boolean make(
            RdmEndpoint at, Peer peer, Buffer buffer, long offset, long length, RemoteRegion region, Object context) {
        TransmitFlags flags = TransmitFlags.NONE;
        long tag = Messaging.TAG;
        Supplier<Span> span = () -> buffer.span(offset, length);
        return switch (this) {
            case SEND_MESSAGE -> at.send(peer, buffer, offset, length, context);
            case SEND_SPANS -> at.send(peer, List.of(span.get()), flags, 0, context);
            case INJECT_MESSAGE -> at.inject(peer, buffer, offset, length);
            case RECEIVE_MESSAGE -> at.receive(peer, buffer, offset, length, ReceiveFlags.NONE, context);
            case RECEIVE_SPANS -> at.receive(peer, List.of(span.get()), ReceiveFlags.NONE, context);
            case SEND_TAGGED -> at.sendTagged(peer, tag, buffer, offset, length, context);
            case SEND_TAGGED_SPANS -> at.sendTagged(peer, tag, List.of(span.get()), flags, 0, context);
            case INJECT_TAGGED -> at.injectTagged(peer, tag, buffer, offset, length);
            case RECEIVE_TAGGED -> at.receiveTagged(peer, tag, 0, buffer, offset, length, ReceiveFlags.NONE, context);
            case RECEIVE_TAGGED_SPANS ->
                at.receiveTagged(peer, tag, 0, List.of(span.get()), ReceiveFlags.NONE, context);
            case WRITE_REGION -> at.write(peer, buffer, offset, length, region, 0, context);
            case WRITE_SPANS -> at.write(peer, List.of(span.get()), region, 0, flags, 0, context);
            case INJECT_WRITE -> at.injectWrite(peer, buffer, offset, length, region, 0);
            case READ_REGION -> at.read(peer, buffer, offset, length, region, 0, context);
            case READ_SPANS -> at.read(peer, List.of(span.get()), region, 0, flags, context);
            case PLAIN_ATOMIC -> at.atomic(peer, AtomicOp.SUM, Datatype.UINT64, span.get(), region, 0, flags, context);
            case FETCH_ATOMIC ->
                at.fetchAtomic(peer, AtomicOp.SUM, Datatype.UINT64, span.get(), span.get(), region, 0, flags, context);
            case COMPARE_ATOMIC ->
                at.compareAtomic(
                        peer,
                        CompareOp.SWAP_IF_EQUAL,
                        Datatype.UINT64,
                        span.get(),
                        span.get(),
                        span.get(),
                        region,
                        0,
                        flags,
                        context);
        };
    }
}
