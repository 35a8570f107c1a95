package org.fabric.util.endpoint.front;

import org.fabric.api.ConnectionRequest;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.FabricException;
import org.fabric.api.MsgEndpoint;
import org.fabric.util.endpoint.Failure;
import org.jspecify.annotations.Nullable;

/** An event, which has either a request or an endpoint. */
final class ConnectionEvent implements Event {
    private final Kind kind;
    private final Object subject;
    private final byte[] data;
    private final @Nullable Failure failure;

    ConnectionEvent(Kind kind, Object subject, byte[] data, @Nullable Failure failure) {
        this.kind = kind;
        this.subject = subject;
        this.data = data.clone();
        this.failure = failure;
    }

    @Override
    public Kind kind() {
        return kind;
    }

    @Override
    public ConnectionRequest request() {
        return subject(ConnectionRequest.class, "request");
    }

    @Override
    public MsgEndpoint endpoint() {
        return subject(MsgEndpoint.class, "endpoint");
    }

    @Override
    public byte[] data() {
        return data.clone();
    }

    @Override
    public @Nullable ErrorCode error() {
        return failure == null ? null : failure.code();
    }

    @Override
    public String errorMessage() {
        return failure == null ? "" : failure.message();
    }

    @Override
    public String toString() {
        return kind + ": " + subject + (failure == null ? "" : ": " + failure.message());
    }

    private <T> T subject(Class<T> type, String name) {
        if (!type.isInstance(subject)) {
            throw new FabricException(ErrorCode.BAD_STATE, "an event of kind " + kind + " has no " + name);
        }
        return type.cast(subject);
    }
}
