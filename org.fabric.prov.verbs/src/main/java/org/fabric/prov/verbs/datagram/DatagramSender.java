package org.fabric.prov.verbs.datagram;

import java.util.ArrayDeque;
import org.fabric.api.Address;
import org.fabric.prov.verbs.device.DatagramAdapter;
import org.fabric.prov.verbs.device.DatagramAdapter.DatagramQueuePair;
import org.fabric.util.verbs.AddressHandle;
import org.fabric.util.verbs.DatagramOutbox;
import org.fabric.util.verbs.Slab;

/** Posts an outbox's datagrams to a UD queue pair. */
final class DatagramSender implements DatagramOutbox.Wire<DatagramSender.Destination> {
    private final DatagramAdapter adapter;
    private final DatagramQueuePair pair;
    private final Slab slab;
    private int gidIndex;

    /** A peer, and the address handle that leads to it. */
    static final class Destination {
        private final DatagramAddress address;

        /** The last handle is in use. Pending datagrams may still name the others, which have earlier indices of our GID. */
        private final ArrayDeque<AddressHandle> handles = new ArrayDeque<>(1);

        private int gidIndex = -1;

        private Destination(DatagramAddress address) {
            this.address = address;
        }
    }

    DatagramSender(DatagramAdapter adapter, int gidIndex, DatagramQueuePair pair, Slab slab) {
        this.adapter = adapter;
        this.gidIndex = gidIndex;
        this.pair = pair;
        this.slab = slab;
    }

    /** Follows the endpoint's GID to its present place in the port's table, which an address handle names. */
    void useGid(int index) {
        gidIndex = index;
    }

    @Override
    public Destination open(Address address) {
        Destination destination = new Destination(DatagramAddress.of(address));
        renewHandle(destination);
        return destination;
    }

    @Override
    public void send(Destination to, int chunk, int length) {
        if (to.gidIndex != gidIndex) {
            renewHandle(to);
        }
        if (length <= pair.inlineBytes()) {
            pair.inline(slab.address(chunk), length);
        } else {
            pair.range(slab.address(chunk), length, slab.localKey());
        }
        pair.to(to.handles.getLast(), to.address.queuePair(), DatagramAddress.Q_KEY)
                .send(chunk);
    }

    @Override
    public void close(Destination destination) {
        destination.handles.forEach(AddressHandle::close);
    }

    private void renewHandle(Destination to) {
        if (slab.available() >= slab.capacity() - 1) {
            close(to);
            to.handles.clear();
        }
        to.gidIndex = -1;
        to.handles.add(adapter.openHandle(gidIndex, to.address.gid(), to.address.localId(), to.address.serviceLevel()));
        to.gidIndex = gidIndex;
    }
}
