import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Locale;

/**
 * How fast bounds-checked Java can run the rounds of ofi_bench.c over a ring in shared memory. It matches a tag, copies
 * into the receive's buffer and calls a handler. With -Dsafe=true it adds, each in its cheapest form, what a library cannot
 * do without: a biased lock, so that another thread can close things; a look at whether a buffer is open and holds the
 * range; a check of the peer's header; a look at whether the peer sleeps; and a context and a length for each completion.
 * It has one peer, messages of one size, and no unexpected messages, counters or failures, so it is a ceiling and not a design.
 *
 * <p>Usage: Ceiling lead|follow lat|bw SIZE FILE, one JVM each, with the same new FILE.
 */
public final class Ceiling {
    private static final VarHandle LONG = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());
    private static final boolean SAFE = Boolean.getBoolean("safe");
    private static final int LINE = 64;
    private static final int WINDOW = 64;
    private static final int POSTED = 4 * WINDOW;
    private static final int TAG_AT = 8;
    private static final int LENGTH_BITS = 24;
    private static final long TAG = 7;
    private static final long LAST = 1L << 62;

    private final Ring out;
    private final Ring in;
    private final Lock lock = new Lock();
    private final Receive[] receives = new Receive[POSTED];
    private long posted;
    private long matched;

    /**
     * One end of a ring of equal slots. Behind them are the reader's position and whether it sleeps. Long messages go round some
     * 4 MiB, so that the writer does not find its lines in the reader's cache.
     */
    private static final class Ring {
        static final int BYTES = 8 << 20;
        static final int CONSUMED = BYTES;
        static final int ASLEEP = BYTES + 2 * LINE;
        static final int SIZE = BYTES + 4096;

        final ByteBuffer memory;
        final int payloadAt;
        final int span;
        final int slots;
        long position;
        long known;

        Ring(ByteBuffer memory, int length) {
            this.memory = memory.order(ByteOrder.nativeOrder());
            payloadAt = length <= LINE / 2 ? LINE / 2 : LINE;
            span = (payloadAt + length + LINE - 1) & -LINE;
            slots = Math.min(span == LINE ? 512 : 1024, Integer.highestOneBit(BYTES / span));
        }

        int at(long slot) {
            return ((int) slot & (slots - 1)) * span;
        }
    }

    private static final class Lock {
        static final VarHandle DEPTH = handle();
        final Thread owner = Thread.currentThread();
        volatile boolean revoked;
        int depth;

        static VarHandle handle() {
            try {
                return MethodHandles.lookup().findVarHandle(Lock.class, "depth", int.class);
            } catch (ReflectiveOperationException e) {
                throw new ExceptionInInitializerError(e);
            }
        }

        void enter() {
            if (SAFE) {
                require(owner == Thread.currentThread());
                DEPTH.setOpaque(this, 1);
                require(!revoked);
            }
        }

        void leave() {
            if (SAFE) {
                DEPTH.setRelease(this, 0);
            }
        }
    }

    private static final class Buffer {
        final ByteBuffer bytes;
        volatile boolean closed;

        Buffer(int length) {
            bytes = ByteBuffer.allocateDirect(length + (WINDOW + 2) * LINE).alignedSlice(LINE).order(ByteOrder.nativeOrder());
        }

        void check(int offset, int length) {
            require(!SAFE || (!closed && (offset | length) >= 0 && length <= bytes.capacity() - offset));
        }
    }

    private static final class Receive {
        ByteBuffer buffer;
        Object context;
        long tag;
        long ignore;
        int offset;
        int length;
    }

    private interface Handler {
        void onCompletion(Receive receive);
    }

    private Ceiling(Ring out, Ring in) {
        this.out = out;
        this.in = in;
        Arrays.setAll(receives, i -> new Receive());
    }

    private static void require(boolean condition) {
        if (!condition) {
            throw new IllegalStateException("a library would now take its slow path");
        }
    }

    private static void copy(ByteBuffer from, int fromIndex, ByteBuffer to, int toIndex, int length) {
        if (length == Long.BYTES) {
            to.putLong(toIndex, from.getLong(fromIndex));
        } else {
            to.put(toIndex, from, fromIndex, length);
        }
    }

    private boolean inject(long tag, Buffer source, int offset, int length) {
        lock.enter();
        source.check(offset, length);
        Ring ring = out;
        long slot = ring.position;
        boolean fits = slot - ring.known < ring.slots
                || slot - (ring.known = (long) LONG.getAcquire(ring.memory, Ring.CONSUMED)) < ring.slots;
        if (fits) {
            int at = ring.at(slot);
            copy(source.bytes, offset, ring.memory, at + ring.payloadAt, length);
            ring.memory.putLong(at + TAG_AT, tag);
            ring.position = slot + 1;
            LONG.setRelease(ring.memory, at, (slot + 1) << LENGTH_BITS | length);
            require(!SAFE || (long) LONG.getOpaque(ring.memory, Ring.ASLEEP) == 0);
        }
        lock.leave();
        return fits;
    }

    private void post(long tag, long ignore, Buffer target, int offset, int length, Object context) {
        lock.enter();
        target.check(offset, length);
        require(!SAFE || posted - matched < POSTED);
        Receive receive = receives[(int) posted++ & (POSTED - 1)];
        receive.tag = tag;
        receive.ignore = ignore;
        receive.offset = offset;
        receive.length = length;
        if (SAFE) {
            receive.context = context;
        }
        if (receive.buffer != target.bytes) {
            receive.buffer = target.bytes;
        }
        lock.leave();
    }

    /** Matches all that has arrived, oldest receive first, and runs the handlers once it has left the lock. */
    private void poll(Handler handler) {
        lock.enter();
        Ring ring = in;
        long first = matched;
        long next = first;
        for (; next < posted; next++) {
            int at = ring.at(next);
            long header = (long) LONG.getAcquire(ring.memory, at);
            if (header >>> LENGTH_BITS != next + 1) {
                break;
            }
            int length = (int) header & ((1 << LENGTH_BITS) - 1);
            Receive receive = receives[(int) next & (POSTED - 1)];
            require(!SAFE || ring.payloadAt + length <= ring.span);
            require(((ring.memory.getLong(at + TAG_AT) ^ receive.tag) & ~receive.ignore) == 0 && length <= receive.length);
            copy(ring.memory, at + ring.payloadAt, receive.buffer, receive.offset, length);
            if (SAFE) {
                receive.length = length;
            }
            if (next - ring.known >= ring.slots / 4) {
                ring.known = next;
                LONG.setRelease(ring.memory, Ring.CONSUMED, next);
            }
        }
        matched = next;
        if (next == first + 1) {
            prefetchAnswer();
        }
        lock.leave();
        for (long i = first; i < next; i++) {
            Receive receive = receives[(int) i & (POSTED - 1)];
            handler.onCompletion(receive);
            if (SAFE) {
                receive.context = null;
            }
        }
    }

    /** Takes the line of the next message from its reader while the handler runs, by a store to it. */
    private void prefetchAnswer() {
        Ring ring = out;
        if (ring.span == LINE && ring.position - ring.known < ring.slots) {
            ring.memory.putLong(ring.at(ring.position) + TAG_AT, 0);
        }
    }

    /** One side's part of the rounds. */
    private static final class Traffic implements Handler {
        final Ceiling end;
        final Buffer source;
        final Buffer target;
        final long[][] tickets = new long[2 * WINDOW][1];
        final int sendSize;
        final int receiveSize;
        final int sends;
        final int receives;
        long sent;
        long done;
        long rounds;
        long last;

        Traffic(Ceiling end, int sendSize, int sends, int receiveSize, int receives) {
            this.end = end;
            this.sendSize = sendSize;
            this.sends = sends;
            this.receiveSize = receiveSize;
            this.receives = receives;
            source = new Buffer(sendSize);
            target = new Buffer(receiveSize);
            postAhead();
        }

        static int offset(long sequence) {
            return (~(int) sequence & (WINDOW - 1)) * LINE;
        }

        @Override
        public void onCompletion(Receive receive) {
            long stamp = receive.buffer.getLong(receive.offset);
            require((stamp & ~LAST) == done++);
            require(!SAFE || (((long[]) receive.context)[0] == (stamp & ~LAST) && receive.length == receiveSize));
            last |= stamp & LAST;
        }

        void send() {
            for (int i = 0; i < sends; i++) {
                int offset = offset(sent);
                source.bytes.putLong(offset, sent++ | last);
                while (!end.inject(TAG, source, offset, sendSize)) {
                    end.poll(this);
                }
            }
        }

        void postAhead() {
            while (end.posted < (rounds + 2) * receives) {
                long[] ticket = tickets[(int) end.posted & (2 * WINDOW - 1)];
                if (SAFE) {
                    ticket[0] = end.posted;
                }
                end.post(TAG, 0, target, offset(end.posted), receiveSize, ticket);
            }
        }

        void awaitRound() {
            for (rounds++; done < rounds * receives; ) {
                end.poll(this);
            }
        }

        void lead() {
            send();
            postAhead();
            awaitRound();
        }

        void follow() {
            awaitRound();
            send();
            postAhead();
        }

        /** Returns the nanoseconds of a round. */
        double leadFor(double seconds) {
            long start = System.nanoTime();
            long before = rounds;
            do {
                leadSome();
            } while (System.nanoTime() - start < seconds * 1e9);
            return (double) (System.nanoTime() - start) / (rounds - before);
        }

        void leadSome() {
            for (int i = 0; i < (sendSize > 4096 ? 1 : 64); i++) {
                lead();
            }
        }
    }

    private static double setting(String name, double fallback) {
        String value = System.getenv(name);
        return value == null ? fallback : Double.parseDouble(value);
    }

    public static void main(String[] args) throws IOException {
        boolean leads = args[0].equals("lead");
        boolean latency = args[1].equals("lat");
        int size = Integer.parseInt(args[2]);
        int count = latency ? 1 : WINDOW;
        int replySize = latency ? size : Long.BYTES;
        ByteBuffer memory;
        try (FileChannel file = FileChannel.open(
                Path.of(args[3]), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            memory = file.map(FileChannel.MapMode.READ_WRITE, 0, 2 * Ring.SIZE);
        }
        Ring data = new Ring(memory.slice(0, Ring.SIZE), size);
        Ring replies = new Ring(memory.slice(Ring.SIZE, Ring.SIZE), replySize);
        if (!leads) {
            Traffic follower = new Traffic(new Ceiling(replies, data), replySize, 1, size, count);
            while (follower.last == 0) {
                follower.follow();
            }
            return;
        }
        Traffic leader = new Traffic(new Ceiling(data, replies), size, count, replySize, 1);
        leader.lead();
        for (int i = 0; i < 8; i++) {
            leader.leadFor(setting("JVM_WARMUP", 1.5) / 8);
        }
        double round = leader.leadFor(setting("SECS", 0.4));
        leader.last = LAST;
        leader.lead();
        System.out.printf(
                Locale.ROOT,
                "ceiling%s %s %d %.2f %s%n",
                SAFE ? "-safe" : "",
                args[1],
                size,
                latency ? round / 2 : 1e3 * size * count / round,
                latency ? "ns" : "MB/s");
    }
}
