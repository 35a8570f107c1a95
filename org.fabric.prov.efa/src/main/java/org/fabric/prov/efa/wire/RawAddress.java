package org.fabric.prov.efa.wire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.FabricException;
import org.fabric.util.verbs.Gid;
import org.jspecify.annotations.Nullable;

/**
 * The address of an endpoint. Its numbers are little-endian, whatever the order of the buffer.
 *
 * <pre>
 * 0 GID     16 queue pair     18 zeros     20 connection id     24 zeros     32 bytes
 * </pre>
 *
 * @param connectionId the Q_Key, which tells a reliable endpoint from earlier ones that had its queue pair's number
 */
public record RawAddress(Gid gid, int queuePair, int connectionId) {
    public static final int SIZE = 32;

    private static final int QUEUE_PAIR = 16;
    private static final int CONNECTION_ID = 20;
    private static final int RESERVED = 24;

    public static RawAddress read(ByteBuffer bytes, int index) {
        ByteBuffer view = view(bytes, index);
        return new RawAddress(Gid.read(view, 0), view.getChar(QUEUE_PAIR), view.getInt(CONNECTION_ID));
    }

    /** Reads an application's address, or throws a {@link FabricException} if it is not one of EFA. */
    public static RawAddress of(Address address) {
        byte[] bytes = address.bytes();
        if (address.format() != AddressFormat.EFA || bytes.length != SIZE) {
            throw FabricException.invalid("%s is not an address of efa, which is fi_addr_efa:// and 32 bytes", address);
        }
        return read(ByteBuffer.wrap(bytes), 0);
    }

    /** Writes all of its bytes, and allocates nothing. */
    public void write(ByteBuffer bytes, int index) {
        boolean little = bytes.order().equals(ByteOrder.LITTLE_ENDIAN);
        gid.write(bytes, index);
        bytes.putInt(index + QUEUE_PAIR, little ? queuePair : Integer.reverseBytes(queuePair))
                .putInt(index + CONNECTION_ID, little ? connectionId : Integer.reverseBytes(connectionId))
                .putLong(index + RESERVED, 0);
    }

    public Address toAddress() {
        byte[] bytes = new byte[SIZE];
        write(ByteBuffer.wrap(bytes), 0);
        return Address.of(AddressFormat.EFA, bytes);
    }

    // Written out, as the JDK caches the class of a record whose generated methods run, and so keeps its bundle loaded.
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RawAddress that
                && gid.equals(that.gid)
                && queuePair == that.queuePair
                && connectionId == that.connectionId;
    }

    @Override
    public int hashCode() {
        return 31 * (31 * gid.hashCode() + queuePair) + connectionId;
    }

    /** Returns the form that the C library prints. */
    @Override
    public String toString() {
        return "[" + gid + "]:" + queuePair + ":" + Integer.toUnsignedString(connectionId);
    }

    private static ByteBuffer view(ByteBuffer bytes, int index) {
        return bytes.slice(index, SIZE).order(ByteOrder.LITTLE_ENDIAN);
    }
}
