package org.fabric.core.async.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.core.async.rpc.FrameHeader.Kind;
import org.fabric.core.async.rpc.IncomingRequest.State;
import org.fabric.core.async.schedule.MemoryLedger;
import org.jspecify.annotations.Nullable;

/** The server's half of a session: the requests of one client, and the memory that they and their replies hold. */
final class RequestWindow {
    /** A client's further requests stay with it while this many bytes of its earlier ones have no answer. */
    static final int MAX_HELD_BYTES = 8 << 20;

    /** A request of at most this length is held whatever the budgets say, and is not charged. The slots bound the sum. */
    static final int ALWAYS_HELD_BYTES = 1024;

    /** A client's requests are not handled while it has left this many bytes of replies untaken. */
    private static final int MAX_UNSENT_BYTES = 8 << 20;

    /** Nor are they handled while its {@link Orphans} are this many. */
    private static final int MAX_ORPHANS = 16 * FrameHeader.SLOTS;

    private static final int MAX_CAUSE_CHARS = 1000;

    final Peer client;

    /** How many of its requests the {@link RunQueue} counts, and whether that has this window in its ring. */
    int runnable;

    boolean inRunQueue;

    private final Server server;
    private final Outbox outbox;
    private final BodyPool bodies;
    private final MemoryLedger.Account account;
    private final int requestLimit;
    private final SlotTable<IncomingRequest> requests = new SlotTable<>();
    private final ArrayDeque<IncomingRequest> offered = new ArrayDeque<>(0);
    private final ArrayDeque<IncomingRequest> ready = new ArrayDeque<>(0);

    /** The ids of cancels that found no request. The receive of a long request can end after that of its cancel. */
    private final SlotTable<Integer> earlyCancels = new SlotTable<>();

    private int orphans;
    private int offeredReplies;

    RequestWindow(
            Peer client,
            Server server,
            Outbox outbox,
            BodyPool bodies,
            MemoryLedger.Account account,
            int requestLimit) {
        this.client = client;
        this.server = server;
        this.outbox = outbox;
        this.bodies = bodies;
        this.account = account;
        this.requestLimit = requestLimit;
    }

    void onRequest(int id, int method, byte[] payload) {
        IncomingRequest request = admit(id, method, payload.length);
        if (request == null) {
            return;
        }
        if (payload.length <= ALWAYS_HELD_BYTES) {
            makeReady(request, payload);
        } else if (offered.isEmpty() && hasRoom() && server.hasRoomInTurn()) {
            hold(request);
            makeReady(request, payload);
        } else {
            awaitRoom(request);
        }
    }

    void onRequestOffer(int id, int method, int length) {
        IncomingRequest request = admit(id, method, length);
        if (request != null) {
            awaitRoom(request);
        }
    }

    void onRequestChunk(int id, int index, byte[] chunk) {
        IncomingRequest request = find(id);
        if (request != null && request.assembly != null) {
            byte[] whole = request.assembly.add(index, chunk);
            account.noteProgress(chunk.length);
            if (whole != null) {
                request.assembly = null;
                account.addAwaited(-1);
                makeReady(request, whole);
            }
        }
    }

    void onReplyPull(int id) {
        IncomingRequest request = find(id);
        if (request != null && request.reply != null) {
            outbox.stream(Kind.REPLY_CHUNK, id, request.reply);
            vacateSlot(request);
        }
    }

    /** Takes whether the request may still come. If not, it has been answered, or was lost when the client was removed. */
    void onCancel(int id, boolean mayBeEarly) {
        IncomingRequest request = find(id);
        if (request == null) {
            earlyCancels.set(id, id);
            outbox.cancelStream(Kind.REPLY_CHUNK, id);
            if (!mayBeEarly) {
                answerCancel(id);
            }
            return;
        }
        // The offer of a reply has been its answer.
        if (request.state != State.REPLYING) {
            answerCancel(id);
        }
        cancel(request);
    }

    /** Returns whether it has an offered request, and room of its own for that. */
    boolean wantsPull() {
        return !offered.isEmpty() && hasRoom();
    }

    void pullOldest() {
        IncomingRequest request = offered.getFirst();
        try {
            request.assembly = new Assembly(request.length);
        } catch (OutOfMemoryError e) {
            fail(request, ErrorCode.NO_MEMORY, "has no room in its heap for a request of " + request.length + " bytes");
            return;
        }
        offered.removeFirst();
        request.state = State.PULLING;
        hold(request);
        account.addAwaited(1);
        outbox.send(FrameHeader.of(Kind.REQUEST_PULL, request.id, 0));
    }

    /** Returns how many of its requests may be given to the handler now. */
    int countRunnable() {
        return account.unsent() < MAX_UNSENT_BYTES && orphans < MAX_ORPHANS ? ready.size() : 0;
    }

    /** Takes the oldest request, for a handler. */
    IncomingRequest takeReady() {
        IncomingRequest request = ready.removeFirst();
        request.state = State.RUNNING;
        return request;
    }

    /** Answers a running request with a reply that fits a frame. */
    void reply(IncomingRequest request, byte[] reply) {
        long header = FrameHeader.of(Kind.REPLY, request.id, 0);
        if (outbox.tryInject(header, reply)) {
            vacateSlot(request);
        } else if (admitReply(request, reply.length)) {
            Body body = copyAdmitted(reply);
            body.refundTo(this::refundReply);
            outbox.send(header, body);
            body.release();
            vacateSlot(request);
        }
    }

    /** Charges for a reply that is about to be copied, or fails its request and returns false. */
    boolean admitReply(IncomingRequest request, int length) {
        if (length > ALWAYS_HELD_BYTES && !server.admitsReply()) {
            fail(request, ErrorCode.NO_MEMORY, "has dropped the reply, as unsent replies fill a quarter of its heap");
            return false;
        }
        addUnsent(length);
        return true;
    }

    void refundReply(int length) {
        addUnsent(-length);
    }

    /** Answers a running request with the copy of a longer reply that has been admitted. */
    void offerReply(IncomingRequest request, Body reply) {
        reply.refundTo(this::refundReply);
        request.reply = reply;
        request.state = State.REPLYING;
        offeredReplies++;
        outbox.send(FrameHeader.of(Kind.REPLY_OFFER, request.id, 0), FrameHeader.offer(reply.length));
    }

    /** Answers with an error. The client puts this server's name before the cause. */
    void fail(IncomingRequest request, ErrorCode code, String cause) {
        sendError(request.id, code, cause);
        vacateSlot(request);
    }

    boolean hasOfferedReplies() {
        return offeredReplies > 0;
    }

    /** Cancels every request, as the session has ended. */
    void close() {
        offered.clear();
        requests.contents().forEach(this::cancel);
    }

    /** Gives a new request its slot, or answers it at once and returns null. */
    private @Nullable IncomingRequest admit(int id, int method, int length) {
        IncomingRequest forgotten = requests.at(id);
        if (forgotten != null) {
            // The client has removed this server from its peers, and inserted it again.
            cancel(forgotten);
        }
        Integer canceled = earlyCancels.at(id);
        if (canceled != null) {
            earlyCancels.set(id, null);
        }
        if (canceled != null && canceled == id) {
            answerCancel(id);
        } else if (length > requestLimit) {
            sendError(
                    id,
                    ErrorCode.MESSAGE_TOO_LONG,
                    "refuses a request of " + length + " bytes, as its FI_ASYNC_MESSAGE_LIMIT is " + requestLimit);
        } else if (!server.tryAccept()) {
            sendError(id, ErrorCode.SHUT_DOWN, "has stopped serving, and has not handled the call");
        } else {
            IncomingRequest request = new IncomingRequest(server, this, id, method, length);
            requests.set(id, request);
            return request;
        }
        return null;
    }

    private @Nullable IncomingRequest find(int id) {
        IncomingRequest request = requests.at(id);
        return request != null && request.id == id ? request : null;
    }

    private boolean hasRoom() {
        return account.held() < MAX_HELD_BYTES;
    }

    private void awaitRoom(IncomingRequest request) {
        offered.addLast(request);
        server.pullWhenRoom(this);
    }

    private void hold(IncomingRequest request) {
        request.heldBytes = request.length;
        account.addHeld(request.length);
    }

    private void makeReady(IncomingRequest request, byte[] bytes) {
        request.bytes = bytes;
        request.state = State.READY;
        ready.addLast(request);
        server.reschedule(this);
    }

    private Body copyAdmitted(byte[] reply) {
        try {
            return bodies.copy(reply);
        } catch (OutOfMemoryError e) {
            refundReply(reply.length);
            throw e;
        }
    }

    private void addUnsent(int bytes) {
        account.addUnsent(bytes);
        server.reschedule(this);
    }

    private void answerCancel(int id) {
        outbox.send(FrameHeader.of(Kind.ERROR, id, ErrorCode.CANCELED.code()));
    }

    private void sendError(int id, ErrorCode code, String cause) {
        String told = cause.length() > MAX_CAUSE_CHARS ? cause.substring(0, MAX_CAUSE_CHARS) + "..." : cause;
        outbox.send(FrameHeader.of(Kind.ERROR, id, code.code()), told.getBytes(UTF_8));
    }

    private void cancel(IncomingRequest request) {
        if (request.state == State.RUNNING) {
            int heldBytes = request.heldBytes;
            request.heldBytes = 0;
            orphans++;
            server.orphan(request, () -> refundOrphan(heldBytes));
        }
        vacateSlot(request);
    }

    private void refundOrphan(int heldBytes) {
        orphans--;
        account.addHeld(-heldBytes);
        server.reschedule(this);
        server.pullWhenRoom(this);
    }

    private void vacateSlot(IncomingRequest request) {
        switch (request.state) {
            case OFFERED -> offered.remove(request);
            case PULLING -> account.addAwaited(-1);
            case READY -> {
                ready.remove(request);
                server.reschedule(this);
            }
            case REPLYING -> {
                offeredReplies--;
                requireNonNull(request.reply).release();
            }
            case RUNNING, OVER -> {}
        }
        request.state = State.OVER;
        request.assembly = null;
        request.reply = null;
        requests.set(request.id, null);
        account.addHeld(-request.heldBytes);
        server.onAnswered(this);
    }
}
