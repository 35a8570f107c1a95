package org.fabric.prov.shm.protocol;

import java.util.LinkedHashSet;
import java.util.Set;
import org.fabric.prov.shm.bulk.DirectCopy;
import org.fabric.prov.shm.bulk.ImportedBuffers;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ipc.IpcChannel;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.libc.ProcessMemory;
import org.jspecify.annotations.Nullable;

/** Puts the channels of one endpoint together. */
public final class ChannelFactory {
    private final ProcessMemory processMemory = new ProcessMemory();
    private final TransportHost host;
    private final ChannelOptions options;
    private final ActiveChannels active;
    private final Statistics statistics;
    private final Set<IpcChannel> ipcChannels = new LinkedHashSet<>();

    public ChannelFactory(TransportHost host, ChannelOptions options, ActiveChannels active, Statistics statistics) {
        this.host = host;
        this.options = options;
        this.active = active;
        this.statistics = statistics;
    }

    /**
     * Recalls all device memory that peers have open, and returns whether it is back. A closing endpoint waits for that,
     * since nothing could tell afterwards when the memory may be freed.
     */
    public boolean recallDeviceMemory() {
        boolean back = true;
        for (IpcChannel channel : ipcChannels) {
            back &= channel.recallAll();
        }
        return back;
    }

    boolean areSealable() {
        return options.sealable();
    }

    Inbound inbound(Channel.Owner owner, Source source, Connection connection, ProcessMemory.Identity sender) {
        ImportedBuffers imported = new ImportedBuffers(host.engine().clock());
        DirectCopy directCopy = new DirectCopy(
                processMemory, options.directCopy(), statistics, connection.segment(), source, sender, imported);
        return new Inbound(
                host,
                source,
                connection,
                ipc(connection, false),
                options,
                owner,
                active,
                statistics,
                directCopy,
                imported);
    }

    Outbound outbound(Channel.Owner owner, Source source, Connection connection) {
        return new Outbound(host, source, connection, ipc(connection, true), options, owner, active, statistics);
    }

    private @Nullable IpcChannel ipc(Connection connection, boolean sender) {
        DeviceDomain devices = host.devices();
        return devices == null || !devices.allowsPeerToPeer()
                ? null
                : new IpcChannel(connection, sender, devices, ipcChannels);
    }
}
