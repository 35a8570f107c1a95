package org.fabric.prov.shm.protocol;

import java.nio.ByteBuffer;
import org.fabric.prov.shm.bulk.BufferExporter;
import org.fabric.prov.shm.bulk.Export;
import org.fabric.prov.shm.bulk.PayloadWriter;
import org.fabric.prov.shm.bulk.Piggyback;
import org.fabric.prov.shm.ipc.HandleLender;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.HandleTable;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.UserMemory;
import org.fabric.util.memory.WordCopy;
import org.jspecify.annotations.Nullable;

/** Writes operations into the request ring. */
final class RequestEncoder {
    static final int NO_REPLY = -1;

    private final ByteBuffer memory;
    private final RingWriter ring;
    private final PayloadWriter payloads;
    private final Piggyback piggyback;

    /** Null if the receiver may not copy from this process. */
    private final @Nullable BufferExporter exporter;

    /** Null if the receiver may not reach this process's device memory. */
    private final @Nullable HandleLender lender;

    private long eager;
    private long offers;
    private long offeredBytes;
    private long messageBytes;

    RequestEncoder(
            Segment segment,
            PayloadWriter payloads,
            Piggyback piggyback,
            @Nullable BufferExporter exporter,
            @Nullable HandleLender lender) {
        this.payloads = payloads;
        this.piggyback = piggyback;
        this.lender = lender;
        memory = segment.memory();
        ring = payloads.ring();
        this.exporter = exporter;
    }

    static int typeOf(Operation operation) {
        boolean eager = operation.length() <= Frame.MAX_EAGER;
        return switch (operation.kind()) {
            case SEND -> eager ? Frame.MESSAGE : Frame.MESSAGE_OFFER;
            case WRITE -> eager ? Frame.WRITE : Frame.WRITE_OFFER;
            case READ -> Frame.READ;
            case ATOMIC -> Frame.ATOMIC;
            default -> throw new IllegalArgumentException(operation + " is not a transmit");
        };
    }

    boolean hasRoomForAny() {
        return ring.hasRoom(Frame.LONG + Frame.MAX_EAGER);
    }

    boolean hasRoomFor(Operation operation) {
        long carried = operation.length() <= Frame.MAX_EAGER
                ? operation.length() + operation.compare().length()
                : 0;
        return ring.hasRoom(Frame.LONG + (int) carried);
    }

    long offeredBytes() {
        return offeredBytes;
    }

    void addTo(Statistics statistics) {
        statistics.add(Statistic.SENT_EAGER, eager);
        statistics.add(Statistic.SENT_RENDEZVOUS, offers);
        statistics.add(Statistic.BYTES_SENT, messageBytes);
    }

    /** Writes a message that has no operation. Like the methods below, it returns false if the ring is full. */
    boolean message(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if (WordCopy.suits(length)) {
            if (length <= Frame.MAX_COMPACT && !hasData && ring.claimCompact()) {
                ring.publishCompact(writeEnvelope(tagged, tag, false, 0), buffer, offset, length);
            } else if (ring.claimLine()) {
                ring.publishLine(writeEnvelope(tagged, tag, hasData, data), buffer, offset, length);
            } else {
                return false;
            }
            countMessage(length);
            return true;
        }
        if (length >= PayloadWriter.MIN_LENGTH) {
            return message(tagged, tag, hasData, data, buffer, offset, length, NO_REPLY);
        }
        int start = Frame.startOfMessage(length);
        int at = ring.claim(start + length);
        if (at == RingWriter.FULL) {
            return false;
        }
        buffer.copyTo(offset, memory, at + start, length);
        ring.publish(Frame.MESSAGE, writeEnvelope(tagged, tag, hasData, data), start + length);
        countMessage(length);
        return true;
    }

    /** Writes a message that fits in a frame, with an id or {@link #NO_REPLY}. */
    boolean message(Operation send, int id) {
        return message(
                send.isTagged(), send.tag(), send.hasData(), send.data(), send.payload(), 0, (int) send.length(), id);
    }

    private boolean message(
            boolean tagged, long tag, boolean hasData, long data, UserMemory from, long offset, int length, int id) {
        int at = payloads.write(from, offset, Frame.startOfMessage(length), length);
        if (at == RingWriter.FULL) {
            return false;
        }
        int flags = writeEnvelope(tagged, tag, hasData, data);
        memory.putInt(at + Frame.ID, id);
        payloads.publish(Frame.MESSAGE, id == NO_REPLY ? flags : flags | Frame.WANTS_REPLY);
        countMessage(length);
        return true;
    }

    /** Writes a request of any type but {@link Frame#MESSAGE}. */
    boolean request(Request request, Operation operation, long epoch) {
        int type = request.type;
        boolean carries = type == Frame.WRITE || type == Frame.ATOMIC;
        int carried = carries ? (int) operation.length() : 0;
        int compared = (int) operation.compare().length();
        int at = ring.claim(Frame.LONG + carried + compared);
        if (at == RingWriter.FULL) {
            return false;
        }
        int piggybacked = type == Frame.MESSAGE_OFFER ? piggyback(request, operation.payload()) : Piggyback.NOT_COPIED;
        memory.putLong(at + Frame.TAG, type == Frame.MESSAGE_OFFER ? operation.tag() : operation.key());
        memory.putLong(at + Frame.DATA, operation.data());
        memory.putInt(at + Frame.ID, request.id);
        memory.putLong(at + Frame.LENGTH, operation.length());
        memory.putLong(at + Frame.REGION_ADDRESS, operation.remoteAddress());
        int flags = flags(operation.isTagged(), operation.hasData()) | (operation.fetches() ? Frame.FETCHES : 0);
        if (carries) {
            operation.payload().copyTo(0, memory, at + Frame.LONG, carried);
            operation.compare().copyTo(0, memory, at + Frame.LONG + carried, compared);
        } else if (type == Frame.READ) {
            flags |= takesLoan(operation) ? Frame.ON_DEVICE : 0;
        } else {
            flags |= locate(operation.payload(), at) ? Frame.ON_DEVICE : 0;
            memory.putLong(at + Frame.EPOCH, epoch);
            offers++;
            offeredBytes += operation.length();
            messageBytes += type == Frame.MESSAGE_OFFER ? operation.length() : 0;
        }
        if (type == Frame.ATOMIC) {
            memory.putInt(at + Frame.ATOMIC_OP, Frame.atomicCode(operation.atomic()));
        } else if (piggybacked != Piggyback.NOT_COPIED) {
            memory.putInt(at + Frame.PIGGYBACK_INDEX, piggybacked);
            flags |= Frame.BOUNCED;
        }
        ring.publish(type, flags, Frame.LONG + carried + compared);
        return true;
    }

    /** Returns where the bytes of an offered message have gone along, if they have. A buffer that the receiver can map needs only one copy. */
    private int piggyback(Request request, Payload message) {
        if (!Piggyback.suits(message) || (exporter != null && BufferExporter.pagesOf(message) != null)) {
            return Piggyback.NOT_COPIED;
        }
        request.piggybackWay = piggyback.start(request.id);
        request.timedLength = (int) message.length();
        return piggyback.put(request.piggybackWay, message);
    }

    private boolean takesLoan(Operation read) {
        return lender != null
                && read.length() > Frame.MAX_EAGER
                && read.payload().deviceRange() != null;
    }

    /** Tells the receiver where it can copy an offer from, and returns whether that is a loan of device memory. */
    private boolean locate(Payload payload, int at) {
        int loan = lender == null ? HandleTable.NONE : lender.lend(payload);
        if (loan != HandleTable.NONE) {
            memory.putInt(at + Frame.LOAN, loan);
            memory.putLong(at + Frame.LOAN_OFFSET, HandleLender.offsetOf(payload));
            return true;
        }
        // Counted however it is fetched, or streaming would lose its trials for want of libc's copy.
        payload.countMoved(payload.length());
        memory.putLong(at + Frame.SENDER_ADDRESS, exporter == null ? 0 : payload.address());
        memory.putInt(at + Frame.EXPORT, exporter == null ? Export.NONE : exporter.exportOf(payload));
        return false;
    }

    /** Writes a message's tag and data, and returns its flags. The reader polls that line, so a longer frame's other lines come first. */
    private int writeEnvelope(boolean tagged, long tag, boolean hasData, long data) {
        ring.putLong(Frame.TAG, tag);
        if (hasData) {
            ring.putLong(Frame.DATA, data);
        }
        return flags(tagged, hasData);
    }

    private void countMessage(int length) {
        eager++;
        messageBytes += length;
    }

    private static int flags(boolean tagged, boolean hasData) {
        return (tagged ? Frame.TAGGED : 0) | (hasData ? Frame.HAS_DATA : 0);
    }
}
