package org.fabric.core.async.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.util.BitSet;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.core.async.progress.RequestList;
import org.fabric.core.async.rpc.Call.State;
import org.fabric.core.async.rpc.FrameHeader.Kind;
import org.fabric.core.async.schedule.WorkQueue;
import org.jspecify.annotations.Nullable;

/** The client's half of a session: the calls to one server that are in flight, and those that wait for a slot. */
final class CallWindow {
    private static final int MAX_UNFINISHED = 65_536;

    final Peer server;

    /** Bounds the calls that are unfinished, waiting or not. */
    final WorkQueue room;

    private final Client client;
    private final Outbox outbox;
    private final BodyPool bodies;
    private final int replyLimit;
    private final SlotTable<Call> calls = new SlotTable<>();
    private final BitSet usedSlots = new BitSet(0);
    private final RequestList<Call> waiting = new RequestList<>();

    /** The bytes of the requests in flight that were sent unasked. */
    private long eagerBytes;

    private @Nullable FabricException closure;

    CallWindow(Peer server, Client client, Outbox outbox, BodyPool bodies, int replyLimit) {
        this.server = server;
        this.client = client;
        this.outbox = outbox;
        this.bodies = bodies;
        this.replyLimit = replyLimit;
        room = new WorkQueue(server, MAX_UNFINISHED, idle -> {});
    }

    /**
     * Starts a call that has room.
     *
     * @param copy the request, if it is too long for a frame
     * @throws FabricException if the session has ended
     */
    void start(Call call, byte[] request, @Nullable Body copy) {
        if (closure != null) {
            throw closure;
        }
        if (request.length <= RequestWindow.ALWAYS_HELD_BYTES && hasFreeSlot()) {
            // A server always holds so short a request, so it need not wait behind longer ones, nor be kept for a pull.
            occupySlot(call);
            outbox.send(FrameHeader.of(Kind.REQUEST, call.id, call.method), request);
        } else {
            call.request = copy != null ? copy : bodies.copy(request);
            waiting.addLast(call);
            sendWaiting();
        }
        client.watchDeadline(call);
    }

    /** Takes a call back that is still wanted. The caller ends its future. */
    void abandon(Call call) {
        if (call.state == State.WAITING) {
            waiting.remove(call);
            call.releaseRequest();
            call.state = State.OVER;
            return;
        }
        outbox.send(FrameHeader.of(Kind.CANCEL, call.id, call.isBeingSent() ? 1 : 0));
        if (call.state == State.RECEIVING) {
            vacateSlot(call);
        } else {
            outbox.cancelStream(Kind.REQUEST_CHUNK, call.id);
            call.releaseRequest();
            call.state = State.ABANDONED;
        }
    }

    void onRequestPull(int id) {
        Call call = find(id);
        if (call != null && call.state == State.SENT) {
            if (call.request == null) {
                throw FrameHeader.violation("a pull of a request that it has");
            }
            outbox.stream(Kind.REQUEST_CHUNK, id, call.request);
            call.releaseRequest();
        }
    }

    void onReply(int id, byte[] reply) {
        Call call = find(id);
        if (call != null) {
            boolean fits = reply.length <= replyLimit;
            finish(call, fits ? reply : null, fits ? null : tooLong(reply.length));
        }
    }

    void onError(int id, ErrorCode code, byte[] cause) {
        Call call = find(id);
        if (call != null) {
            finish(
                    call,
                    null,
                    call.isWanted() ? new FabricException(code, server + " " + new String(cause, UTF_8)) : null);
        }
    }

    void onReplyOffer(int id, int length) {
        Call call = find(id);
        if (call == null) {
            outbox.send(FrameHeader.of(Kind.CANCEL, id, 0));
        } else if (call.state == State.ABANDONED) {
            vacateSlot(call);
        } else if (call.state == State.SENT) {
            call.state = State.RECEIVING;
            pullReply(call, length);
        } else {
            throw FrameHeader.violation("a second reply to a call");
        }
    }

    void onReplyChunk(int id, int index, byte[] chunk) {
        Call call = find(id);
        byte[] reply = call == null || call.reply == null ? null : call.reply.add(index, chunk);
        if (reply != null) {
            finish(requireNonNull(call), reply, null);
        }
    }

    /** Fails every call, as the session has ended. */
    void close(FabricException cause) {
        closure = cause;
        for (Call call = waiting.first(); call != null; call = waiting.first()) {
            abandon(call);
            client.end(call, null, cause);
        }
        calls.contents().forEach(call -> finish(call, null, cause));
    }

    private void pullReply(Call call, int length) {
        FabricException refusal = length > replyLimit ? tooLong(length) : null;
        try {
            call.reply = refusal == null ? new Assembly(length) : null;
        } catch (OutOfMemoryError e) {
            refusal = new FabricException(
                    ErrorCode.NO_MEMORY, "the heap has no room for a reply of " + length + " bytes");
        }
        if (refusal == null) {
            outbox.send(FrameHeader.of(Kind.REPLY_PULL, call.id, 0));
        } else {
            abandon(call);
            client.end(call, null, refusal);
        }
    }

    private FabricException tooLong(int length) {
        return new FabricException(
                ErrorCode.MESSAGE_TOO_LONG,
                "the reply of " + server + " has " + length + " bytes, and FI_ASYNC_MESSAGE_LIMIT is " + replyLimit);
    }

    private @Nullable Call find(int id) {
        Call call = calls.at(id);
        return call != null && call.id == id ? call : null;
    }

    private void finish(Call call, byte @Nullable [] reply, @Nullable FabricException failure) {
        if (call.isWanted()) {
            client.end(call, reply, failure);
        }
        vacateSlot(call);
    }

    private boolean hasFreeSlot() {
        return usedSlots.nextClearBit(0) < FrameHeader.SLOTS;
    }

    private void sendWaiting() {
        while (!waiting.isEmpty() && hasFreeSlot() && eagerBytes < RequestWindow.MAX_HELD_BYTES) {
            Call call = requireNonNull(waiting.first());
            waiting.remove(call);
            occupySlot(call);
            if (call.length <= FrameHeader.MAX_PAYLOAD) {
                outbox.send(FrameHeader.of(Kind.REQUEST, call.id, call.method), requireNonNull(call.request));
            } else {
                outbox.send(FrameHeader.of(Kind.REQUEST_OFFER, call.id, call.method), FrameHeader.offer(call.length));
            }
        }
    }

    private void occupySlot(Call call) {
        call.id = client.nextId(usedSlots.nextClearBit(0));
        calls.set(call.id, call);
        usedSlots.set(FrameHeader.slot(call.id));
        eagerBytes += eagerBytesOf(call);
        call.state = State.SENT;
    }

    private void vacateSlot(Call call) {
        calls.set(call.id, null);
        usedSlots.clear(FrameHeader.slot(call.id));
        eagerBytes -= eagerBytesOf(call);
        outbox.cancelStream(Kind.REQUEST_CHUNK, call.id);
        call.releaseRequest();
        call.reply = null;
        call.state = State.OVER;
        sendWaiting();
    }

    private static int eagerBytesOf(Call call) {
        return call.length <= FrameHeader.MAX_PAYLOAD ? call.length : 0;
    }
}
