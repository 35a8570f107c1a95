package org.fabric.nio.rendezvous;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.channels.SocketChannel;
import java.security.SecureRandom;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.loop.EventLoop;
import org.jspecify.annotations.Nullable;

/**
 * What a client's process and one listener have agreed, for all the connections between them. It runs on the background
 * thread.
 */
abstract class Session implements SideChannel.Handler {
    final EventLoop loop;
    final Carriers carriers;
    final Map<Long, Negotiation> negotiations = new LinkedHashMap<>();

    /** Set once both processes have opened it. */
    @Nullable
    Carrier carrier;

    private @Nullable SideChannel side;
    private long readyNanos;
    private volatile @Nullable String failure;

    /** Initialized on the background thread, as it is slow to start. */
    private static final class Random {
        static final SecureRandom SOURCE = new SecureRandom();
    }

    Session(EventLoop loop, Carriers carriers) {
        this.loop = loop;
        this.carriers = carriers;
    }

    /** Returns an unpredictable number other than 0. */
    static long random() {
        long number = Random.SOURCE.nextLong();
        return number == 0 ? 1 : number;
    }

    /** Takes over a channel, and returns whether that has worked. */
    final boolean attach(SocketChannel channel) {
        try {
            side = new SideChannel(channel, loop, this);
            return true;
        } catch (IOException e) {
            lost(Carriers.describe(e));
            return false;
        }
    }

    final boolean isAttached() {
        return side != null;
    }

    final void send(SideChannel.Verb verb, long number, String text) {
        if (side != null) {
            side.send(verb, number, text);
        }
    }

    /** Continues on the background thread when a part of the fabric has started, or gives up if it cannot. */
    @SuppressWarnings("FutureReturnValueIgnored") // The stage takes the failure.
    final <T> void when(CompletableFuture<T> start, Consumer<T> next) {
        start.whenCompleteAsync(
                (value, error) -> {
                    if (error != null) {
                        refuse(Carriers.describe(error));
                    } else if (failure == null) {
                        next.accept(value);
                    }
                },
                loop);
    }

    final void ready(Carrier agreed) {
        carrier = agreed;
        readyNanos = System.nanoTime();
        List.copyOf(negotiations.values()).forEach(Negotiation::check);
    }

    /** Returns for how long both fabrics have run; 0 if they do not. */
    final long millisReady(long nanoTime) {
        return carrier == null ? 0 : TimeUnit.NANOSECONDS.toMillis(nanoTime - readyNanos);
    }

    /** Returns why its connections stay on TCP, or null. Any thread may call it. */
    final @Nullable String failure() {
        return failure;
    }

    /** Gives up for both processes. The channel stays open, so that the client does not ask again. */
    final void refuse(String why) {
        send(SideChannel.Verb.NO_FABRIC, 0, why);
        fail(why);
    }

    void fail(String why) {
        if (failure == null) {
            failure = why;
        }
        List.copyOf(negotiations.values()).forEach(negotiation -> negotiation.abort(why, false));
    }

    /** Takes the messages that both sides send. */
    final void receivedByEither(SideChannel.Verb verb, long number, String text) throws ProtocolException {
        Negotiation negotiation = negotiations.get(number);
        if (verb == SideChannel.Verb.NO_FABRIC) {
            fail("the peer says: " + text);
        } else if (verb != SideChannel.Verb.END) {
            throw new ProtocolException("the peer sent " + verb + " out of turn");
        } else if (negotiation != null) {
            negotiation.end("the peer says: " + text, false);
        }
    }

    @Override
    public void lost(String why) {
        fail("the side channel to the peer was lost: " + why);
    }

    final void close(String why) {
        if (side != null) {
            side.lose(why);
        } else {
            lost(why);
        }
    }
}
