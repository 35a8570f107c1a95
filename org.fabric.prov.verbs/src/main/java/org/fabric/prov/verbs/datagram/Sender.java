package org.fabric.prov.verbs.datagram;

import org.fabric.api.Address;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.verbs.AddressHandle;
import org.fabric.util.verbs.DatagramOutbox;
import org.fabric.util.verbs.Slab;

/** Posts an outbox's datagrams to a UD queue pair. */
record Sender(Adapter adapter, int gidIndex, QueuePair pair, Slab slab)
        implements DatagramOutbox.Wire<Sender.Destination> {
    record Destination(AddressHandle handle, int queuePair) {}

    @Override
    public Destination open(Address address) {
        DatagramAddress to = DatagramAddress.of(address);
        return new Destination(adapter.openHandle(gidIndex, to.gid(), to.localId(), to.serviceLevel()), to.queuePair());
    }

    @Override
    public void send(Destination to, int chunk, int length) {
        if (length <= pair.inlineBytes()) {
            pair.inline(slab.address(chunk), length);
        } else {
            pair.range(slab.address(chunk), length, slab.localKey());
        }
        pair.to(to.handle(), to.queuePair(), DatagramTransport.KEY).send(chunk);
    }

    @Override
    public void close(Destination destination) {
        destination.handle().close();
    }
}
