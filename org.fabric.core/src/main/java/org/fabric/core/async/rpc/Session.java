package org.fabric.core.async.rpc;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;

/** The calls between this endpoint and one peer, in both directions. */
final class Session {
    final Peer peer;
    final Outbox outbox;
    final CallWindow calls;
    final RequestWindow requests;

    Session(Peer peer, Outbox outbox, CallWindow calls, RequestWindow requests) {
        this.peer = peer;
        this.outbox = outbox;
        this.calls = calls;
        this.requests = requests;
    }

    /**
     * Acts on a frame of the peer.
     *
     * @throws FabricException if that breaks the protocol
     */
    void onFrame(long header, byte[] payload) {
        int id = FrameHeader.idOf(header);
        int argument = FrameHeader.argumentOf(header);
        switch (FrameHeader.kindOf(header)) {
            case REQUEST -> requests.onRequest(id, method(argument), payload);
            case REQUEST_OFFER -> requests.onRequestOffer(id, method(argument), FrameHeader.offeredLength(payload));
            case REQUEST_CHUNK -> requests.onRequestChunk(id, argument, payload);
            case REPLY_PULL -> requests.onReplyPull(id);
            case CANCEL -> requests.onCancel(id, argument != 0);
            case REQUEST_PULL -> calls.onRequestPull(id);
            case REPLY -> calls.onReply(id, payload);
            case REPLY_OFFER -> calls.onReplyOffer(id, FrameHeader.offeredLength(payload));
            case REPLY_CHUNK -> calls.onReplyChunk(id, argument, payload);
            case ERROR -> calls.onError(id, ErrorCode.of(argument), payload);
        }
    }

    /** Returns whether everything that it has to say has been posted on the endpoint. */
    boolean isFlushed() {
        return outbox.isEmpty() && !requests.hasOfferedReplies();
    }

    void close(FabricException cause) {
        outbox.close();
        calls.close(cause);
        requests.close();
    }

    private static int method(int argument) {
        if (argument > FrameHeader.MAX_METHOD) {
            throw FrameHeader.violation("the method " + argument);
        }
        return argument;
    }
}
