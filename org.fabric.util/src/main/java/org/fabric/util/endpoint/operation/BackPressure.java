package org.fabric.util.endpoint.operation;

import org.fabric.util.queue.ToolkitCompletionQueue;

/** An endpoint's refusals. Each is owed an easing, which ends the waits on both of its queues. */
public final class BackPressure {
    private final ToolkitCompletionQueue transmitQueue;
    private final ToolkitCompletionQueue receiveQueue;
    private boolean refused;
    private boolean refusedAtLimit;
    private long refusals;

    BackPressure(ToolkitCompletionQueue transmitQueue, ToolkitCompletionQueue receiveQueue) {
        this.transmitQueue = transmitQueue;
        this.receiveQueue = receiveQueue;
    }

    /** Notes that too many operations are pending, so that the next one to end eases. Returns false. */
    public boolean noRoomUntilOneEnds() {
        refusedAtLimit = true;
        return false;
    }

    /** Counts a refusal, and returns the false that tells the application of it. */
    public boolean refuse() {
        refusals++;
        refused = true;
        transmitQueue.noteRefusal();
        receiveQueue.noteRefusal();
        return false;
    }

    /** Ends the waits on both queues, if an operation has been refused since this last did. */
    public void ease() {
        if (refused) {
            refused = false;
            refusedAtLimit = false;
            transmitQueue.ease();
            receiveQueue.ease();
        }
    }

    public void onOperationEnded() {
        if (refusedAtLimit) {
            ease();
        }
    }

    long refusals() {
        return refusals;
    }
}
