package org.fabric.prov.efa.rdm;

import org.fabric.util.transfer.Pool;

/** The spare transfers of one endpoint. */
final class Pools {
    final Pool<Waiting> waiting = new Pool<>(Waiting::new);
    final Pool<ShortRequest> shortRequests = new Pool<>(ShortRequest::new);
    final Pool<Outflow> outflows = new Pool<>(Outflow::new);
    final Pool<Inflow> inflows = new Pool<>(Inflow::new);
    final Pool<Announcement> announcements = new Pool<>(Announcement::new);
    final Pool<ReadOffer> readOffers = new Pool<>(ReadOffer::new);
    final Pool<Fetch> fetches = new Pool<>(Fetch::new);
    final Pool<DeviceAccess> deviceAccesses = new Pool<>(DeviceAccess::new);
}
