package org.fabric.prov.shm.ring;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.IdentityHashMap;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.memory.Bytes;

/**
 * The shared memory of one channel. The sender creates it. Words that different sides write are 128 bytes apart, as
 * processors fetch cache lines in pairs.
 *
 * <pre>
 *       0  cookie                   sender     proves a process id to the receiver
 *       8  offer epoch               sender     changes when it takes back memory that it has offered
 *      16  confirming               both       set by the sender, cleared by the receiver; see protocol.Outbound
 *      20  dropped                  both       set by a side that closes the link and lives on
 *      24  sender's signals         both       those of parting, which the other side clears
 *      28  receiver's signals       both
 *     128  sender's attention       both       see Doorbell
 *     256  receiver's attention     both
 *     384  requests consumed        receiver
 *     392  bytes copied directly    receiver   shows a closing sender that its offers are being taken
 *     400  writing                  receiver   set while it copies an offer into a region
 *     408  requests bounced         receiver   its answer to the offer of a BounceBuffer
 *     512  replies consumed         sender
 *     640  bulk consumed            receiver
 *     664  bulk bounced             receiver
 *     768  reads consumed           sender
 *     792  reads bounced            sender
 *     896  gate                     both       see Gate
 *     960  read loan                both       see ReadLoan
 *   1 KiB  exports           256 B    both       for each slot, its export's number; see bulk.Export
 *   4 KiB  request ring    32 KiB   sender     messages, offers, writes, reads and atomics, in order
 *  36 KiB  reply ring      16 KiB   receiver   never held back, so that a stalled request blocks no answer
 *  52 KiB  bulk ring      256 KiB   sender     the bytes of offers that are not copied directly
 * 308 KiB  read ring      256 KiB   receiver   the replies to reads, with their bytes
 * 564 KiB  handles         32 KiB   both       the device memory that the sender lends; see HandleTable
 * 596 KiB  handles         32 KiB   both       that which the receiver lends
 * 628 KiB  stage           16 KiB   sender     payloads on their way into a ring; see bulk.PayloadCopier
 * 644 KiB  stage           16 KiB   receiver
 * </pre>
 *
 * Only the first 36 KiB get their pages at once; a pair that exchanges small messages never touches the rest.
 */
public final class Segment {
    /** The version of this layout, of the frames, and of the packets on the socket. */
    public static final int VERSION = 7;

    static final int SENDER_ATTENTION = 128;
    static final int RECEIVER_ATTENTION = 256;
    static final int GATE = 896;
    static final int READ_LOAN = 960;
    public static final Ring REQUESTS = new Ring(4 << 10, 32 << 10, 384);
    public static final Ring REPLIES = new Ring(REQUESTS.end(), 16 << 10, 512);
    public static final Ring BULK = new Ring(REPLIES.end(), 256 << 10, 640);
    public static final Ring READS = new Ring(BULK.end(), 256 << 10, 768);
    private static final int STAGES = READS.end() + 2 * HandleTable.SIZE;
    public static final int STAGE_SIZE = 16 << 10;
    public static final int SIZE = STAGES + 2 * STAGE_SIZE;

    private static final int COOKIE = 0;
    private static final int EPOCH = 8;
    private static final int CONFIRMING = 16;
    private static final int DROPPED = 20;
    private static final int SENDER_SIGNALS = 24;
    private static final int RECEIVER_SIGNALS = 28;
    private static final int COPIED = 392;
    private static final int WRITING = 400;
    private static final int EXPORTS = 1 << 10;

    private final SealedMapping mapping;
    private final ByteBuffer memory;
    private final LongBuffer words;

    /** By identity, as on JDK 17 a record's own equals and hashCode keep its class loader from being collected. */
    private final IdentityHashMap<Ring, BounceBuffer> bounceBuffers = new IdentityHashMap<>();

    /** Where a ring lies, and where its reader says how far it has come. The capacity is a power of two. */
    public record Ring(int start, int capacity, int consumedAt) {
        public int end() {
            return start + capacity;
        }

        /** Returns where in the segment a position of its stream lies. */
        public int at(long position) {
            return start + ((int) position & (capacity - 1));
        }

        public int bounceAnswerAt() {
            return consumedAt + 24;
        }
    }

    private Segment(NativeFile file) {
        mapping = SealedMapping.map(file, SIZE);
        memory = mapping.bytes();
        words = memory.asLongBuffer();
        Stream.of(REQUESTS, REPLIES, BULK, READS)
                .forEach(ring -> bounceBuffers.put(ring, new BounceBuffer(memory, ring)));
    }

    public static NativeFile createFile() {
        return NativeFile.sealedMemory("fabric-shm", SIZE, REQUESTS.end());
    }

    /**
     * Maps a file, which may be a stranger's.
     *
     * @throws FabricException if touching it could fault
     */
    public static Segment map(NativeFile file) {
        if (!file.cannotFault() || file.size() != SIZE) {
            throw new FabricException(
                    ErrorCode.PROTOCOL_ERROR, "its shared memory is not a sealed file of " + SIZE + " bytes");
        }
        return new Segment(file);
    }

    public SealedMapping mapping() {
        return mapping;
    }

    public ByteBuffer memory() {
        return memory;
    }

    /** Returns the same memory as words. An access to one has half the checks of a {@link ByteBuffer}'s or a {@link VarHandle}'s. */
    public LongBuffer words() {
        return words;
    }

    /** Returns the index in {@link #words} of a byte index. */
    public static int word(int index) {
        return index >>> 3;
    }

    /** Writes a new cookie, and returns it. */
    public long newCookie() {
        long cookie = Libc.random();
        memory.putLong(COOKIE, cookie);
        return cookie;
    }

    /** Returns where this process has the cookie. */
    public long cookieAddress() {
        return mapping.address(COOKIE, Long.BYTES);
    }

    /** Returns the offer epoch, read after everything that came before. */
    public long epoch() {
        VarHandle.loadLoadFence();
        return (long) Bytes.LONG.getAcquire(memory, EPOCH);
    }

    public void setEpoch(long epoch) {
        Bytes.LONG.setVolatile(memory, EPOCH, epoch);
        VarHandle.fullFence();
    }

    /** Either a receiver that sets this sees a new epoch afterwards, or the sender that has set the epoch sees this. */
    public void setWriting(boolean writing) {
        Bytes.INT.setVolatile(memory, WRITING, writing ? 1 : 0);
        VarHandle.fullFence();
    }

    public boolean isWriting() {
        return (int) Bytes.INT.getVolatile(memory, WRITING) != 0;
    }

    public boolean isConfirming() {
        return (int) Bytes.INT.getAcquire(memory, CONFIRMING) != 0;
    }

    public void setConfirming(boolean confirming) {
        Bytes.INT.setRelease(memory, CONFIRMING, confirming ? 1 : 0);
    }

    public boolean isDropped() {
        return (int) Bytes.INT.getAcquire(memory, DROPPED) != 0;
    }

    public void markDropped() {
        Bytes.INT.setVolatile(memory, DROPPED, 1);
    }

    public void addSignals(boolean ofSender, int signals) {
        Bytes.INT.getAndBitwiseOr(memory, ofSender ? SENDER_SIGNALS : RECEIVER_SIGNALS, signals);
    }

    public int takeSignals(boolean ofSender) {
        int at = ofSender ? SENDER_SIGNALS : RECEIVER_SIGNALS;
        return (int) Bytes.INT.getAcquire(memory, at) == 0 ? 0 : (int) Bytes.INT.getAndSet(memory, at, 0);
    }

    public long copied() {
        return (long) Bytes.LONG.getOpaque(memory, COPIED);
    }

    public void setCopied(long bytes) {
        Bytes.LONG.setOpaque(memory, COPIED, bytes);
    }

    public int export(int slot) {
        return (int) Bytes.INT.getAcquire(memory, EXPORTS + Integer.BYTES * slot);
    }

    public void setExport(int slot, int state) {
        Bytes.INT.setRelease(memory, EXPORTS + Integer.BYTES * slot, state);
    }

    /** Returns the table of the handles that one side lends. */
    public HandleTable handles(boolean ofSender) {
        return new HandleTable(memory, READS.end() + (ofSender ? 0 : HandleTable.SIZE));
    }

    /** Returns this side's end of a ring's bounce buffer. That of {@link #REPLIES} is never opened. */
    public BounceBuffer bounceBuffer(Ring ring) {
        return requireNonNull(bounceBuffers.get(ring));
    }

    /** Returns where the stage of a ring's writer lies. */
    public static int stage(Ring ring) {
        return STAGES + (ring.start() == READS.start() ? STAGE_SIZE : 0);
    }

    public void unmap() {
        bounceBuffers.values().forEach(BounceBuffer::close);
        words.limit(0);
        mapping.unmap();
    }
}
