package org.fabric.prov.tcp.stream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.util.progress.Engine.HANG_UP;
import static org.fabric.util.progress.Engine.INPUT;
import static org.fabric.util.progress.Engine.OUTPUT;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class InterestTest {
    /** The events of each call, with 0 for an unwatch. */
    private final List<Object> calls = new ArrayList<>();

    private final ByteStream stream = (ByteStream) Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {ByteStream.class},
            (proxy, method, arguments) -> calls.add(arguments == null ? 0 : arguments[0]));
    private final Interest interest = new Interest(stream, events -> {});

    @Test
    void aPolledStreamIsStillWatchedWhileItIsStalledOrBlocked() {
        interest.update(true, false);
        interest.setPolled(true);
        interest.update(true, false);
        interest.update(true, false);
        interest.update(false, false);
        interest.update(true, true);
        interest.update(true, false);
        interest.setPolled(false);
        interest.update(true, false);

        assertThat(calls).containsExactly(HANG_UP | INPUT, 0, HANG_UP, HANG_UP | INPUT | OUTPUT, 0, HANG_UP | INPUT);
    }
}
