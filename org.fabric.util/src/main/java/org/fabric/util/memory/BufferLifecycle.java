package org.fabric.util.memory;

import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.fabric.api.ClosedException;
import org.jspecify.annotations.Nullable;

/**
 * Whether a buffer is open, and which domains have used it. Transfers do not count references. Instead a close visits each
 * of those domains under its lock: after that no copy is running, and none will start.
 *
 * <p>It is a superclass, so that the check of an operation's buffer reads one object.
 */
abstract sealed class BufferLifecycle permits HostBuffer {
    private static final BufferGate[] NO_USERS = {};

    /** Null for none, as a volatile field's initializer would cost each new buffer a fence. */
    private volatile BufferGate @Nullable [] users;

    /** The last of the users, which spares most operations the search. */
    private volatile @Nullable BufferGate latestUser;

    private volatile boolean closed;

    /** Held throughout a close, and made by the first. A monitor would keep a virtual thread on its carrier meanwhile. */
    private @Nullable Lock closing;

    /** Records that a domain uses this buffer, or throws if the buffer is closed. */
    @SuppressWarnings("ReferenceEquality")
    final void enlist(BufferGate user) {
        if (user != latestUser && !isUsedBy(user)) {
            addUser(user);
        }
    }

    final void checkOpen() {
        if (closed) {
            throw new ClosedException("the " + this + " is closed");
        }
    }

    final void alertUsers() {
        for (BufferGate user : users()) {
            user.alert();
        }
    }

    /** Evicts it from each domain and then frees it, unless it is closed already. */
    final void closeOnce(Consumer<BufferGate> evict, Runnable free) {
        // A second closer waits, since the owner may free the memory as soon as any close has returned.
        Lock lock = closingLock();
        lock.lock();
        try {
            BufferGate[] formerUsers;
            synchronized (this) {
                if (closed) {
                    return;
                }
                closed = true;
                formerUsers = users();
                users = null;
                latestUser = null;
            }
            for (BufferGate user : formerUsers) {
                evict.accept(user);
            }
            free.run();
        } finally {
            lock.unlock();
        }
    }

    private BufferGate[] users() {
        return Objects.requireNonNullElse(users, NO_USERS);
    }

    private boolean isUsedBy(BufferGate user) {
        for (BufferGate known : users()) {
            if (known.equals(user)) {
                return true;
            }
        }
        return false;
    }

    private synchronized void addUser(BufferGate user) {
        checkOpen();
        users = users == null
                ? new BufferGate[] {user}
                : Stream.concat(Stream.of(users).filter(BufferGate::isOpen), Stream.of(user))
                        .toArray(BufferGate[]::new);
        latestUser = user;
    }

    private synchronized Lock closingLock() {
        if (closing == null) {
            closing = new ReentrantLock();
        }
        return closing;
    }
}
