package org.fabric.prov.verbs.datagram;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.FabricException;
import org.fabric.util.verbs.Gid;

/**
 * The name of a datagram endpoint, libfabric's {@code struct ofi_ib_ud_ep_name}. Its numbers are in the host's order,
 * but for the GID and the partition key.
 *
 * <pre>
 * 0 gid   16 qpn   20 lid   22 pkey   24 service   26 sl   27 zeros        32 bytes
 * </pre>
 */
public record DatagramAddress(Gid gid, int queuePair, int localId, int partitionKey, int serviceLevel) {
    /** The key that a datagram must present. All of libfabric's datagram endpoints have this one. */
    static final int Q_KEY = 0x11111111;

    private static final int SIZE = 32;
    private static final int QPN = 16;
    private static final int LID = 20;
    private static final int PKEY = 22;
    private static final int SL = 26;

    /** Reads an address, or throws a {@link FabricException} if it is not one. */
    public static DatagramAddress of(Address address) {
        ByteBuffer bytes = ByteBuffer.wrap(address.bytes()).order(ByteOrder.nativeOrder());
        if (address.format() != AddressFormat.IB_UD || bytes.capacity() != SIZE) {
            throw FabricException.invalid("%s is not the %d bytes of an FI_ADDR_IB_UD address", address, SIZE);
        }
        return new DatagramAddress(
                Gid.read(bytes, 0), bytes.getInt(QPN), bytes.getChar(LID), bytes.getChar(PKEY), bytes.get(SL));
    }

    public Address toAddress() {
        ByteBuffer bytes = ByteBuffer.allocate(SIZE)
                .order(ByteOrder.nativeOrder())
                .putInt(QPN, queuePair)
                .putChar(LID, (char) localId)
                .putChar(PKEY, (char) partitionKey)
                .put(SL, (byte) serviceLevel);
        gid.write(bytes, 0);
        return Address.of(AddressFormat.IB_UD, bytes.array());
    }
}
