package org.fabric.prov.verbs.rxm.queue;

import org.fabric.util.endpoint.Failure;

/** Hears what becomes of the work requests on a link's send queues. A request's owner may have ended by then. */
public interface WorkListener {
    void completed(WorkRequest work);

    /** The peer's device has refused a request on the connection itself, which therefore ends. */
    void refused(WorkRequest work, Failure why);

    /** A request on a failed RDMA queue pair is known not to have been carried out. */
    void skipped(WorkRequest work);

    /** The RDMA queue pair has been destroyed, with all its requests and memory windows. */
    void rdmaPairLost();

    /** Names a request for an error message, as in "the write of 8 bytes". */
    String describe(WorkRequest work);
}
