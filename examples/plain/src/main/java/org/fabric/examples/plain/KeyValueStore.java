package org.fabric.examples.plain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Optional;
import org.fabric.api.Access;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;

/**
 * A key-value store in a server's memory, which clients use by RMA and atomics alone. It has no locks, so a client that
 * dies holds up no other. Records are never changed or reclaimed: a put writes a new one, and then points a slot at it.
 *
 * <pre>
 *  0  bytes of the log in use
 *  8  slots of a hash table; each is 0, or the place of a record (high half) and its length (low half)
 *     the log of records: length of the key (4), key, value
 * </pre>
 */
public final class KeyValueStore {
    private static final int SLOTS = 1024;
    private static final int LOG = Long.BYTES * (1 + SLOTS);

    private final AsyncEndpoint endpoint;
    private final Peer server;
    private final RemoteRegion region;

    /** A key's slot, what that held, and the value that it led to. */
    private record Found(long slot, long pointer, Optional<byte[]> value) {}

    /** Makes a client of the store that {@link #create} made. */
    public KeyValueStore(AsyncEndpoint endpoint, Peer server, RemoteRegion region) {
        this.endpoint = endpoint;
        this.server = server;
        this.region = region;
    }

    /** Makes an empty store, which lasts as long as the endpoint. Give its clients the result. */
    public static RemoteRegion create(AsyncEndpoint endpoint, int logBytes) {
        Buffer memory = endpoint.domain().buffers().allocate(Math.addExact(LOG, logBytes));
        return endpoint.domain()
                .register(memory, EnumSet.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
    }

    public Optional<byte[]> get(String key) {
        return find(key.getBytes(UTF_8)).value();
    }

    public void put(String key, byte[] value) {
        byte[] name = key.getBytes(UTF_8);
        long pointer = append(ByteBuffer.allocate(Integer.BYTES + name.length + value.length)
                .putInt(name.length)
                .put(name)
                .put(value)
                .array());
        Found found;
        do {
            found = find(name);
        } while (!swap(found.slot(), found.pointer(), pointer));
    }

    private long append(byte[] record) {
        long place = LOG + add(0, record.length);
        if (place + record.length > region.length()) {
            throw new IllegalStateException("the store's log is full");
        }
        endpoint.write(server, record, region, place).join();
        return place << 32 | record.length;
    }

    private Found find(byte[] name) {
        for (int probe = 0; probe < SLOTS; probe++) {
            long slot = Long.BYTES * (1L + Math.floorMod(Arrays.hashCode(name) + probe, SLOTS));
            long pointer = add(slot, 0); // Unlike a read, this cannot see half of a swap.
            if (pointer == 0) {
                return new Found(slot, 0, Optional.empty());
            }
            byte[] record =
                    endpoint.read(server, (int) pointer, region, pointer >>> 32).join();
            int valueAt = Integer.BYTES + ByteBuffer.wrap(record).getInt();
            if (Arrays.equals(record, Integer.BYTES, valueAt, name, 0, name.length)) {
                return new Found(slot, pointer, Optional.of(Arrays.copyOfRange(record, valueAt, record.length)));
            }
        }
        throw new IllegalStateException("the store's table is full");
    }

    private long add(long offset, long amount) {
        return endpoint.fetchAtomic(server, AtomicOp.SUM, amount, region, offset)
                .join();
    }

    private boolean swap(long offset, long expected, long value) {
        return endpoint.compareAndSwap(server, expected, value, region, offset).join() == expected;
    }
}
