package org.fabric.nio.rendezvous;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.SelectorProvider;
import org.fabric.nio.loop.EventLoop;
import org.jspecify.annotations.Nullable;

/**
 * Asks a listener on another host for a session, at its {@link SidePort}. It sends nothing until it has been greeted, so
 * an ordinary service that happens to have that port sees no bytes. It runs on the background thread.
 */
final class SideDialer implements SideChannel.Handler {
    /** A server opens its side port once its fabric has started, so a refusal is not final at once. */
    private static final long[] RETRY_MILLIS = {500, 2000, 8000};

    private final SelectorProvider jdk;
    private final EventLoop loop;
    private final InetSocketAddress server;
    private final ClientSession session;
    private @Nullable SocketChannel channel;
    private @Nullable SideChannel side;
    private @Nullable ServerSocketChannel answering;
    private int retries;
    private boolean done;

    SideDialer(SelectorProvider jdk, EventLoop loop, InetSocketAddress server, ClientSession session) {
        this.jdk = jdk;
        this.loop = loop;
        this.server = server;
        this.session = session;
    }

    void start() {
        loop.schedule(Negotiation.TIMEOUT_MILLIS, () -> giveUp("it does not answer"));
        dial();
    }

    private void dial() {
        if (done) {
            return;
        }
        try {
            channel = jdk.openSocketChannel();
            channel.configureBlocking(false);
            channel.connect(new InetSocketAddress(server.getAddress(), SidePort.of(server.getPort())));
            side = new SideChannel(channel, loop, this);
        } catch (IOException e) {
            EventLoop.discard(channel);
            lost(Carriers.describe(e));
        }
    }

    @Override
    public void received(SideChannel.Verb verb, long number, String text) throws IOException {
        if (verb != SideChannel.Verb.GREETING || number != SideChannel.VERSION || answering != null) {
            giveUp("it speaks another protocol or version");
            return;
        }
        answering = jdk.openServerSocketChannel();
        answering
                .bind(new InetSocketAddress(requireNonNull(channel).socket().getLocalAddress(), 0))
                .configureBlocking(false);
        loop.register(answering, SelectionKey.OP_ACCEPT, key -> answer());
        requireNonNull(side).send(SideChannel.Verb.DIAL_BACK, answering.socket().getLocalPort(), "");
    }

    private void answer() {
        try {
            SocketChannel call = requireNonNull(answering).accept();
            if (call != null && server.equals(call.getRemoteAddress())) {
                call.configureBlocking(false);
                finish();
                session.start(call);
            } else {
                EventLoop.discard(call);
            }
        } catch (IOException e) {
            giveUp(Carriers.describe(e));
        }
    }

    @Override
    public void lost(String why) {
        if (answering == null && retries < RETRY_MILLIS.length) {
            loop.schedule(RETRY_MILLIS[retries++], this::dial);
        } else {
            giveUp(why);
        }
    }

    private void giveUp(String why) {
        if (!done) {
            finish();
            session.fail("the server has no fabric at its side port " + SidePort.of(server.getPort()) + ": " + why);
        }
    }

    private void finish() {
        done = true;
        if (side != null) {
            side.close();
        }
        EventLoop.discard(answering);
    }
}
