package org.fabric.nio.rdm;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.channels.spi.SelectorProvider;
import org.fabric.api.Address;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricRegistry;
import org.fabric.nio.Unowned;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.junit.jupiter.api.Test;

class PortTest {
    @Test
    void removesThePeersThatHaveNoLinkAndKeepsTheOthers() {
        try (EndpointStack stack = FabricRegistry.load().openRdmEndpoint(MessageCarrier.hints("shm"), 16);
                EventLoop loop = new EventLoop(SelectorProvider.provider())) {
            Port port = new Port("shm", stack, loop);
            MessageLink lasting = port.open(Address.parse("fi_shm://lasting"), 0, "", new Unowned());
            for (int i = 1; i <= 1000; i++) {
                port.open(Address.parse("fi_shm://passing-" + i), 2L * i, "", new Unowned())
                        .close(Link.CLOSED, () -> {});
                assertThat(stack.peers().size()).isLessThanOrEqualTo(260);
            }
            assertThat(stack.peers().insert(Address.parse("fi_shm://lasting"))).isSameAs(lasting.route.peer);
        }
    }
}
