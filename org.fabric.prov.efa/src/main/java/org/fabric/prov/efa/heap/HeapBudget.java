package org.fabric.prov.efa.heap;

import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Violation;

/**
 * The heap that one endpoint holds beside the matcher's unexpected messages, and the limits on it. It lends
 * {@link PacketCopy packet copies} for three purposes:
 *
 * <ul>
 *   <li>A peer's {@link Account} holds that peer's requests while they wait, and the replies to them.
 *   <li>Parked bytes are this endpoint's own, and wait to be sent.
 *   <li>First bytes came with the request of a long message that no receive has taken yet.
 * </ul>
 *
 * The device acknowledges a packet before the endpoint has seen it, so no single packet can be refused. At a limit, the
 * endpoint can only turn every sender away, or give one up.
 */
public final class HeapBudget {
    private static final long MIB = 1 << 20;

    private final PacketCopyPool copies = new PacketCopyPool();
    private final Set<Account> openAccounts = new LinkedHashSet<>();
    private final long unexpectedLimit;

    /** How much may wait for the application, from all peers together. Credits keep each to a small part of it. */
    private final long waitingLimit;

    /** How much of that may be from live peers that take no credits. */
    private final long uncreditedLimit;

    /** The limit on all accounts. It leaves room for what still arrives once the device turns senders away. */
    private final long ceiling;

    private long heldBytes;
    private long parkedBytes;
    private long firstBytes;

    /** Takes the value of {@code FI_UNEXPECTED_LIMIT}, and the size of the JVM's heap. */
    public HeapBudget(long unexpectedLimit, long heapBytes) {
        this.unexpectedLimit = unexpectedLimit;
        waitingLimit = Math.min(64 * MIB, heapBytes / 8);
        uncreditedLimit = Math.min(waitingLimit, Math.max(4 * MIB, unexpectedLimit / 4));
        ceiling = waitingLimit + Math.min(128 * MIB, heapBytes / 4);
    }

    /** Opens a peer's account. {@code cutOff} gives that peer up, if it holds most when the ceiling is reached. */
    public Account openAccount(Consumer<Violation> cutOff) {
        Account account = new Account(cutOff);
        openAccounts.add(account);
        return account;
    }

    /**
     * Returns whether the requests that wait for the application are so many that no more may arrive.
     *
     * @param uncreditedBytes the part of them that is from live peers which take no credits
     */
    public boolean isCongested(long waitingBytes, long uncreditedBytes) {
        return waitingBytes > waitingLimit || uncreditedBytes > uncreditedLimit;
    }

    public boolean canPark(long bytes) {
        return parkedBytes + bytes <= waitingLimit;
    }

    /** Lends room for bytes that wait to be sent. */
    public PacketCopy park(int length) {
        PacketCopy copy = copies.take(length);
        parkedBytes += copy.capacity();
        return copy;
    }

    public void unpark(PacketCopy copy) {
        parkedBytes -= copy.capacity();
        copies.give(copy);
    }

    public boolean canKeepFirstBytes() {
        return firstBytes <= unexpectedLimit;
    }

    public PacketCopy keepFirstBytes(ByteBuffer bytes, int index, int length) {
        PacketCopy copy = copies.take(length);
        Bytes.copy(bytes, index, copy.bytes(), 0, length);
        firstBytes += copy.capacity();
        return copy;
    }

    public void dropFirstBytes(PacketCopy copy) {
        firstBytes -= copy.capacity();
        copies.give(copy);
    }

    /** Returns the heap in all the copies that are on loan. */
    public long usedBytes() {
        return copies.usedBytes();
    }

    /** The heap that is held for one peer. */
    public final class Account {
        private final Consumer<Violation> cutOff;
        private long bytes;

        private Account(Consumer<Violation> cutOff) {
            this.cutOff = cutOff;
        }

        public PacketCopy take(int length) {
            PacketCopy copy = copies.take(length);
            charge(copy.capacity());
            return copy;
        }

        public void give(PacketCopy copy) {
            charge(-copy.capacity());
            copies.give(copy);
        }

        /** Counts heap that is not in a copy. A negative amount takes it back. */
        public void charge(long amount) {
            bytes += amount;
            heldBytes += amount;
        }

        /**
         * Makes room for more bytes of this peer, by cutting off the peers that hold most.
         *
         * @throws Violation if this peer is one of them
         */
        public void makeRoom(long wanted) {
            while (heldBytes + wanted > ceiling) {
                Violation excess =
                        new Violation("the largest part of more than %d bytes of requests that had to wait", ceiling);
                Account largest = openAccounts.stream()
                        .max(Comparator.comparingLong(other -> other.bytes))
                        .orElse(this);
                if (largest.bytes <= bytes + wanted) {
                    throw excess;
                }
                largest.close();
                largest.cutOff.accept(excess);
            }
        }

        /** Says that the peer has been given up, so that it is not cut off again. Copies can still be given back. */
        public void close() {
            openAccounts.remove(this);
        }
    }
}
