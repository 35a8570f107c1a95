package org.fabric.prov.shm.protocol;

import org.fabric.prov.shm.bulk.DirectCopy;
import org.fabric.prov.shm.bulk.ImportedBuffers;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.ProcessMemory;

/** Puts the channels of one endpoint together. */
public final class ChannelFactory {
    private final ProcessMemory processMemory = new ProcessMemory();
    private final TransportHost host;
    private final ChannelOptions options;
    private final ActiveChannels active;
    private final Statistics statistics;

    public ChannelFactory(TransportHost host, ChannelOptions options, ActiveChannels active, Statistics statistics) {
        this.host = host;
        this.options = options;
        this.active = active;
        this.statistics = statistics;
    }

    boolean areSealable() {
        return options.sealable();
    }

    Inbound inbound(Channel.Owner owner, Source source, Connection connection, ProcessMemory.Identity sender) {
        ImportedBuffers imported = new ImportedBuffers();
        DirectCopy directCopy = new DirectCopy(
                processMemory, options.directCopy(), statistics, connection.segment(), source, sender, imported);
        return new Inbound(host, source, connection, options, owner, active, statistics, directCopy, imported);
    }

    Outbound outbound(Channel.Owner owner, Source source, Connection connection) {
        return new Outbound(host, source, connection, options, owner, active, statistics);
    }
}
