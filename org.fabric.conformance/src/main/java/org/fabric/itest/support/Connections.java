package org.fabric.itest.support;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.fabric.api.Address;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;

/**
 * Connected endpoints in the guise of one unconnected endpoint, so that a test of the data path serves both types. A
 * call goes to the connection of the peer that it names. A receive that names none goes to the latest.
 */
public final class Connections implements RdmEndpoint {
    private final List<MsgEndpoint> all = new CopyOnWriteArrayList<>();
    private final Map<Peer, MsgEndpoint> byPeer = new ConcurrentHashMap<>();
    private volatile MsgEndpoint latest;

    public Peer add(MsgEndpoint connection) {
        all.add(connection);
        byPeer.put(connection.peer(), connection);
        latest = connection;
        return connection.peer();
    }

    public MsgEndpoint to(Peer peer) {
        return peer == null ? latest : byPeer.get(peer);
    }

    /** Closes one connection, and forgets it. */
    public void remove(Peer peer) {
        MsgEndpoint connection = byPeer.remove(peer);
        all.remove(connection);
        connection.close();
    }

    @Override
    public boolean send(Peer peer, Buffer buffer, long offset, long length, Object context) {
        return to(peer).send(buffer, offset, length, context);
    }

    @Override
    public boolean send(
            Peer peer, Buffer buffer, long offset, long length, TransmitFlags flags, long data, Object context) {
        return to(peer).send(buffer, offset, length, flags, data, context);
    }

    @Override
    public boolean send(Peer peer, List<Span> spans, TransmitFlags flags, long data, Object context) {
        return to(peer).send(spans, flags, data, context);
    }

    @Override
    public boolean inject(Peer peer, Buffer buffer, long offset, long length) {
        return to(peer).inject(buffer, offset, length);
    }

    @Override
    public boolean inject(Peer peer, Buffer buffer, long offset, long length, long data) {
        return to(peer).inject(buffer, offset, length, data);
    }

    @Override
    public boolean receive(Peer peer, Buffer buffer, long offset, long length, ReceiveFlags flags, Object context) {
        return to(peer).receive(buffer, offset, length, flags, context);
    }

    @Override
    public boolean receive(Peer peer, List<Span> spans, ReceiveFlags flags, Object context) {
        return to(peer).receive(spans, flags, context);
    }

    @Override
    public boolean write(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            Object context) {
        return to(peer).write(buffer, offset, length, region, regionOffset, context);
    }

    @Override
    public boolean write(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            Object context) {
        return to(peer).write(buffer, offset, length, region, regionOffset, flags, data, context);
    }

    @Override
    public boolean write(
            Peer peer,
            List<Span> spans,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            Object context) {
        return to(peer).write(spans, region, regionOffset, flags, data, context);
    }

    @Override
    public boolean injectWrite(
            Peer peer, Buffer buffer, long offset, long length, RemoteRegion region, long regionOffset) {
        return to(peer).injectWrite(buffer, offset, length, region, regionOffset);
    }

    @Override
    public boolean read(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            Object context) {
        return to(peer).read(buffer, offset, length, region, regionOffset, context);
    }

    @Override
    public boolean read(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            Object context) {
        return to(peer).read(buffer, offset, length, region, regionOffset, flags, context);
    }

    @Override
    public boolean read(
            Peer peer, List<Span> spans, RemoteRegion region, long regionOffset, TransmitFlags flags, Object context) {
        return to(peer).read(spans, region, regionOffset, flags, context);
    }

    @Override
    public boolean atomic(
            Peer peer,
            AtomicOp op,
            Datatype type,
            Span operand,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            Object context) {
        return to(peer).atomic(op, type, operand, region, regionOffset, flags, context);
    }

    @Override
    public boolean fetchAtomic(
            Peer peer,
            AtomicOp op,
            Datatype type,
            Span operand,
            Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            Object context) {
        return to(peer).fetchAtomic(op, type, operand, result, region, regionOffset, flags, context);
    }

    @Override
    public boolean compareAtomic(
            Peer peer,
            CompareOp op,
            Datatype type,
            Span operand,
            Span compare,
            Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            Object context) {
        return to(peer).compareAtomic(op, type, operand, compare, result, region, regionOffset, flags, context);
    }

    @Override
    public boolean sendTagged(
            Peer peer,
            long tag,
            Buffer buffer,
            long offset,
            long length,
            TransmitFlags flags,
            long data,
            Object context) {
        throw untagged();
    }

    @Override
    public boolean sendTagged(Peer peer, long tag, List<Span> spans, TransmitFlags flags, long data, Object context) {
        throw untagged();
    }

    @Override
    public boolean injectTagged(Peer peer, long tag, Buffer buffer, long offset, long length) {
        throw untagged();
    }

    @Override
    public boolean injectTagged(Peer peer, long tag, Buffer buffer, long offset, long length, long data) {
        throw untagged();
    }

    @Override
    public boolean receiveTagged(
            Peer peer,
            long tag,
            long ignore,
            Buffer buffer,
            long offset,
            long length,
            ReceiveFlags flags,
            Object context) {
        throw untagged();
    }

    @Override
    public boolean receiveTagged(
            Peer peer, long tag, long ignore, List<Span> spans, ReceiveFlags flags, Object context) {
        throw untagged();
    }

    @Override
    public boolean peek(Peer peer, long tag, long ignore, PeekAction action, Object context) {
        throw untagged();
    }

    @Override
    public boolean receiveClaimed(Buffer buffer, long offset, long length, Object context) {
        throw untagged();
    }

    @Override
    public boolean discardClaimed(Object context) {
        throw untagged();
    }

    @Override
    public Info info() {
        return latest.info();
    }

    @Override
    public Address address() {
        return all.get(0).address();
    }

    @Override
    public boolean cancel(Object context) {
        return all.stream().anyMatch(connection -> connection.cancel(context));
    }

    @Override
    public Map<String, Long> statistics() {
        Map<String, Long> sums = new TreeMap<>();
        all.forEach(connection -> connection.statistics().forEach((name, value) -> sums.merge(name, value, Long::sum)));
        return sums;
    }

    @Override
    public void close() {
        all.forEach(MsgEndpoint::close);
    }

    private static FabricException untagged() {
        return new FabricException(ErrorCode.NOT_SUPPORTED, "a connected endpoint has no tags");
    }
}
