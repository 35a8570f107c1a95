package org.fabric.nio.shm;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.fabric.api.SharedMemory;
import org.fabric.nio.link.Link;

/**
 * A link in a {@link Segment} of its own. It needs no thread and no descriptor, and what was written outlives its writer.
 * A peer that sleeps is woken through the TCP socket.
 */
final class SharedLink implements Link {
    static final int CLIENT = 0;
    static final int SERVER = 1;

    private static final long REFUSED = -1;

    private final SharedMemory memory;
    private final Segment segment;
    private final RingReader reader;
    private final RingWriter writer;
    private final int ownWords;
    private final int peerWords;
    private volatile int stateAtDeath;

    SharedLink(SharedMemory memory, int side, Owner owner) {
        this.memory = memory;
        segment = new Segment(memory.bytes());
        reader = new RingReader(segment, 1 - side, owner);
        writer = new RingWriter(segment, side, owner);
        ownWords = Segment.words(side);
        peerWords = Segment.words(1 - side);
    }

    @Override
    public String provider() {
        return SharedCarrier.PROVIDER;
    }

    @Override
    public String invitation() {
        return memory.name();
    }

    @Override
    public Consent announceMarker(long offset) {
        return segment.compareAndSet(Segment.MARKER, 0, offset + 1) ? Consent.GIVEN : Consent.REFUSED;
    }

    @Override
    public long markerOffset() {
        long word = segment.get(Segment.MARKER);
        if (word <= 0) {
            return UNKNOWN;
        }
        memory.withdrawName();
        return word - 1;
    }

    @Override
    public boolean refuseMarker() {
        return segment.compareAndSet(Segment.MARKER, 0, REFUSED);
    }

    @Override
    public void echo(long secret) {
        segment.set(Segment.ECHO, secret);
    }

    @Override
    public long echoed() {
        return segment.get(Segment.ECHO);
    }

    @Override
    public void moveAt(long tcpBytes) {
        segment.set(ownWords + Segment.MOVED_AT, tcpBytes + 1);
    }

    @Override
    public long peerMovedAt() {
        return Math.max(UNKNOWN, segment.get(peerWords + Segment.MOVED_AT) - 1);
    }

    @Override
    public boolean ringsOverTcp() {
        return true;
    }

    @Override
    public long available() {
        return reader.available();
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
        return reader.read(target);
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
        return writer.write(source);
    }

    @Override
    public void flush() {
        writer.flush();
    }

    @Override
    public boolean isWritable() {
        return writer.isWritable();
    }

    @Override
    public void limitWindow(int bytes) {
        writer.limitWindow(bytes);
    }

    @Override
    public void armRead() {
        reader.arm();
    }

    @Override
    public void armWrite() {
        writer.arm();
    }

    @Override
    public boolean trim() {
        return writer.trim(memory);
    }

    @Override
    public void finish(int state) {
        segment.set(ownWords + Segment.STATE, state);
        if ((peerState() & CLOSED) == 0) {
            writer.wakeReader();
        }
    }

    @Override
    public int peerState() {
        return (int) segment.get(peerWords + Segment.STATE) | stateAtDeath;
    }

    /** Does what the kernel does for a process that ends with a socket open: a reset if bytes were left unread. */
    @Override
    public void peerVanished() {
        if ((peerState() & CLOSED) == 0) {
            stateAtDeath = CLOSED | (writer.isEmpty() ? FINISHED : RESET);
        }
    }

    /** The close of the TCP socket wakes the peer. */
    @Override
    public void close(int state, Runnable delivered) {
        segment.set(ownWords + Segment.STATE, segment.get(ownWords + Segment.STATE) | state);
        memory.close();
        delivered.run();
    }
}
