package org.fabric.itest.conformance;

import java.util.List;
import java.util.concurrent.Callable;

/** Whether messages find their receives posted, or come first and wait. The two sides call one method each. */
enum Arrival {
    EXPECTED,
    UNEXPECTED;

    <T> T sending(Side sender, Callable<T> sends) throws Exception {
        return inTurn(sender, this == UNEXPECTED, sends);
    }

    <T> T receiving(Side receiver, Callable<T> receives) throws Exception {
        return inTurn(receiver, this == EXPECTED, receives);
    }

    /** Plays a sender that does nothing else. */
    void sendAll(Side sender, Messaging messaging, List<byte[]> messages) throws Exception {
        Operation.allSucceed(sending(sender, () -> sender.sendAll(messaging, messages)));
    }

    private <T> T inTurn(Side side, boolean first, Callable<T> action) throws Exception {
        T result = first ? action.call() : null;
        if (this == UNEXPECTED) {
            side.settle();
        } else {
            side.meet();
        }
        return first ? result : action.call();
    }
}
