package org.fabric.prov.tcp.stream;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PollerTest implements Poller.Pollable {
    private final Poller poller = new Poller(this::pollInput);
    private final Poller.Entry connection = poller.entry(this);
    private int systemCalls;
    private boolean hasInput;
    private boolean polled;

    @Test
    void pollsMakeNoSystemCallFromAQuietMillisecondUntilTheNextInput() {
        connection.heard();
        assertThat(systemCallsAfterTicksAt(0, 999_999)).isOne();
        connection.heard();
        assertThat(systemCallsAfterTicksAt(1_500_000)).isOne();

        assertThat(systemCallsAfterTicksAt(2_500_000)).isZero();

        connection.heard();
        assertThat(systemCallsAfterTicksAt(9_000_000)).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"sleep", "full check", "rest", "other connection"})
    void aBusySocketLeavesEpollUntilAnythingNeedsItThere(String need) {
        hasInput = true;
        connection.heard();
        poll(50);
        assertThat(polled).isFalse();
        poll(50);
        assertThat(polled).isTrue();

        switch (need) {
            case "sleep" -> poller.prepareToSleep();
            case "full check" -> poller.watchAll();
            case "rest" -> systemCallsAfterTicksAt(0, 1_000_000);
            default -> poller.entry(new PollerTest()).heard();
        }

        assertThat(polled).isFalse();
    }

    @Test
    void aSocketStaysInEpollIfItsDomainSleepsBetweenMessages() {
        hasInput = true;
        connection.heard();
        for (int i = 0; i < 200; i++) {
            poller.prepareToSleep();
            poll(1);
            assertThat(polled).isFalse();
        }
    }

    private void poll(int times) {
        for (int i = 0; i < times; i++) {
            poller.progress();
        }
    }

    private int systemCallsAfterTicksAt(long... times) {
        for (long time : times) {
            poller.restIfQuiet(time);
        }
        systemCalls = 0;
        poller.progress();
        return systemCalls;
    }

    @Override
    public boolean pollInput() {
        systemCalls++;
        if (hasInput) {
            connection.heard();
        }
        return hasInput;
    }

    @Override
    public void setPolled(boolean isPolled) {
        polled = isPolled;
    }

    @Override
    public boolean runDeferredWork() {
        return false;
    }

    @Override
    public boolean hasDeferredWork() {
        return false;
    }
}
