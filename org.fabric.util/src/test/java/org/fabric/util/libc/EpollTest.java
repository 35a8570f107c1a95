package org.fabric.util.libc;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class EpollTest {
    @Test
    void removedDescriptorLeavesNoEventForTheNextToGetItsNumber() {
        int ready = Libc.C.eventfd(1, 0);
        try (Epoll epoll = new Epoll()) {
            epoll.add(ready, Epoll.INPUT);
            assertThat(epoll.poll()).isOne();
            assertThat(epoll.ready(0)).isEqualTo(ready);
            assertThat(epoll.events(0)).isEqualTo(Epoll.INPUT);

            epoll.remove(ready);
            assertThat(epoll.ready(0)).isNegative();
        } finally {
            Libc.close(ready);
        }
    }
}
