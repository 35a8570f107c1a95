package org.fabric.prov.verbs.rxm.transfer;

import org.fabric.prov.verbs.rxm.queue.RdmaPath;
import org.fabric.util.transfer.IntrusiveList;

/**
 * The transfers of one link that wait for room to send. There are three queues, which do not wait for each other: a
 * request that lacks a credit must not hold up the data that the peer is waiting for.
 */
public final class TransmitQueues {
    /** Transfers that start with a request, in the order in which the peer must see them. */
    final IntrusiveList<Task> requests = new IntrusiveList<>();
    /** Transfers whose bytes the peer has asked for in packets. */
    final IntrusiveList<Task> streams = new IntrusiveList<>();
    /** Transfers that have work for the {@link RdmaPath}. */
    final IntrusiveList<Task> rdma = new IntrusiveList<>();

    /** What waits in a queue. */
    public interface Task {
        /** Sends what it can. Returns true when it is done with its queue, and false to wait there for more room. */
        boolean advance();

        IntrusiveList.Node<Task> node();
    }

    public boolean hasRequests() {
        return !requests.isEmpty();
    }

    /** Advances each queue until it is empty or its first transfer has to wait. The link must be up. */
    public void run() {
        run(rdma);
        run(requests);
        run(streams);
    }

    /** A transfer is out of the queue while it advances, because it may end or move to another queue. */
    private static void run(IntrusiveList<Task> queue) {
        for (Task task = queue.pollFirst(); task != null; task = queue.pollFirst()) {
            if (!task.advance()) {
                queue.addFirst(task.node());
                return;
            }
        }
    }
}
