package org.fabric.itest.bench;

import java.io.IOException;

/** One way for an application to trade messages of 8 bytes with the other process. */
interface Messenger extends AutoCloseable {
    /** Sends a number of messages that each hold the word. */
    void send(int count, long word) throws IOException, InterruptedException;

    /** Waits for a number of messages, and returns the word of the last. */
    long receive(int count) throws IOException, InterruptedException;

    @Override
    void close() throws IOException;
}
