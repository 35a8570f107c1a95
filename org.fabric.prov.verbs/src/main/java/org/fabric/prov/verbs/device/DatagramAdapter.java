package org.fabric.prov.verbs.device;

import org.fabric.util.verbs.AddressHandle;
import org.fabric.util.verbs.Gid;

/** What a device offers for unreliable datagrams (UD), beyond what every {@link Adapter} does. */
public interface DatagramAdapter extends Adapter {
    /** Opens a UD queue pair that is ready for use, and that takes the datagrams which present this Q_Key. */
    DatagramQueuePair openDatagram(QueuePair.Shape shape, int key, QueuePair.Listener listener);

    /** Returns the key of the partition that datagram pairs are in, in network order. */
    int partitionKey();

    /** Opens the way for datagrams from one of the port's GIDs to a remote port. The caller closes it. */
    AddressHandle openHandle(int gidIndex, Gid remote, int localId, int serviceLevel);

    /** A UD queue pair. */
    interface DatagramQueuePair extends QueuePair {
        /** Gives the next send its destination. */
        QueuePair to(AddressHandle handle, int queuePair, int key);

        /** Restarts the send queue, which hardware stops at a failed send while it goes on receiving. */
        void resumeSending();
    }
}
