package org.fabric.prov.shm.connect;

import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.UnixSockets;
import org.jspecify.annotations.Nullable;

/**
 * An abstract socket that an endpoint holds beside the files of its name. Files can be deleted and this cannot, so it
 * keeps rivals out meanwhile, and a peer that misses the files <i>knocks</i> on it to have them put back. It is seen only
 * in its own network namespace, which is why it cannot replace the files.
 */
final class NameGuard {
    private static final int NONE = -1;
    private static final int MAX_KNOCKS = 1024;

    private int socket;

    private NameGuard(int socket) {
        this.socket = socket;
    }

    /**
     * Returns null if an endpoint has it. Any user can bind an abstract name, so where another has, or a sandbox
     * forbids it, the endpoint does without.
     */
    static @Nullable NameGuard tryTake(String name) {
        int socket = UnixSockets.listenAbstract(name);
        return socket == -Errno.EADDRINUSE && knock(name) ? null : new NameGuard(Math.max(socket, NONE));
    }

    /** Returns whether an endpoint of this user has it. That endpoint restores its files when it next polls. */
    static boolean knock(String name) {
        int socket = UnixSockets.connectAbstract(name);
        if (socket < 0) {
            return socket == -Errno.EAGAIN;
        }
        try {
            return UnixSockets.credentials(socket).user() == Libc.userId();
        } finally {
            Libc.close(socket);
        }
    }

    boolean isHeld() {
        return socket != NONE;
    }

    /** Returns the descriptor that is readable after a knock. */
    int descriptor() {
        return socket;
    }

    void clearKnocks() {
        for (int i = 0; i < MAX_KNOCKS; i++) {
            int knock = UnixSockets.accept(socket);
            if (knock == -Errno.EAGAIN) {
                return;
            } else if (knock < 0) {
                throw Errno.exception(-knock, "hear a peer that looks for an endpoint");
            }
            Libc.close(knock);
        }
    }

    void close() {
        if (isHeld()) {
            Libc.close(socket);
            socket = NONE;
        }
    }
}
