package org.fabric.group.transport;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.FabricException;
import org.fabric.group.memory.Elements;

/** One operation on the application's memory. An endpoint cannot reach an array, so that goes through a copy. */
public final class Transfer {
    /** A larger copy is made off the heap. */
    private static final int MAX_HEAP_BYTES = 64 << 10;

    private final Communicator communicator;
    private final Elements data;
    private final boolean inbound;
    private final Starter starter;

    private Elements wire;

    /** Starts the operation on a range of a buffer. */
    @FunctionalInterface
    public interface Starter {
        void start(Request request, Buffer buffer, long offset, long length);
    }

    private Transfer(Communicator communicator, Elements data, boolean inbound, Starter starter) {
        this.communicator = communicator;
        this.data = data;
        this.inbound = inbound;
        this.starter = starter;
        wire = data;
    }

    /** Describes an operation that reads the data. */
    public static Transfer from(Communicator communicator, Elements data, Starter starter) {
        return new Transfer(communicator, data, false, starter);
    }

    /** Describes an operation that fills the data, or the start of it. */
    public static Transfer into(Communicator communicator, Elements data, Starter starter) {
        return new Transfer(communicator, data, true, starter);
    }

    /** Returns the request once it has succeeded. */
    public Request run() {
        return finish(start());
    }

    /** Starts the operation, which the caller must then finish or abandon. */
    public Request start() {
        Request request = new Request(communicator);
        start(request);
        return request;
    }

    /** Starts the operation, and returns the future of a function of its request. */
    public <T> CompletableFuture<T> promise(Function<Request, T> result) {
        return communicator.waiter().promise(this::start, request -> result.apply(finish(request)));
    }

    public Request finish(Request request) {
        try {
            communicator.waiter().await(request);
            if (inbound) {
                deliver(request.length());
            }
            return request;
        } catch (RuntimeException e) {
            communicator.waiter().abandon(List.of(request));
            throw e;
        } finally {
            freeCopy();
        }
    }

    /** Gives up an operation in place of finishing it. */
    public void abandon(Request request) {
        communicator.waiter().abandon(List.of(request));
        freeCopy();
    }

    private void start(Request request) {
        communicator.check();
        if (!data.isInBuffer()) {
            Buffers buffers = communicator.transport().domain().buffers();
            long bytes = data.bytes();
            Buffer copy = bytes <= MAX_HEAP_BYTES ? buffers.wrap(new byte[(int) bytes]) : buffers.allocate(bytes);
            wire = Elements.ofBuffer(copy, 0, bytes, data.type());
        }
        try {
            Elements.copy(data, 0, wire, 0, inbound ? 0 : data.count());
            starter.start(request, wire.buffer(), wire.offset(0), wire.bytes());
        } catch (RuntimeException e) {
            freeCopy();
            throw e;
        }
    }

    private void deliver(long bytes) {
        if (bytes % data.type().size() != 0) {
            throw FabricException.invalid(
                    "a message of %d bytes is no whole number of %s elements", bytes, data.type());
        }
        Elements.copy(wire, 0, data, 0, bytes / data.type().size());
    }

    private void freeCopy() {
        if (!data.isInBuffer() && wire.buffer().isDirect()) {
            wire.buffer().close();
        }
    }
}
