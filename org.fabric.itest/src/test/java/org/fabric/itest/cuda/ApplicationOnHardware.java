package org.fabric.itest.cuda;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.cuda.Copies.noise;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Capability;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Message;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Transfers beside what only a real driver has: kernels, and memory pools. */
class ApplicationOnHardware {
    private static final int LENGTH = 3 << 20;

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void messagesOvertakeAKernelThatFillsTheDevice(String provider) throws Exception {
        try (ForeignLibrary library = new ForeignLibrary();
                AsyncEndpoint endpoint = open(provider);
                Buffer source = endpoint.domain().buffers().allocateDevice(0, LENGTH);
                Buffer target = endpoint.domain().buffers().allocateDevice(0, LENGTH)) {
            // Making a stream can wait for kernels, so the streams come first.
            assertCarries(endpoint, source, target, LENGTH);
            try (Kernel kernel = new Kernel(library)) {
                assertCarries(endpoint, source, target, LENGTH - 1);
                assertCarries(endpoint, source, target, 8);
                kernel.assertIsRunning();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void pooledMemoryCanBeWrapped(String provider) throws Exception {
        try (ForeignLibrary library = new ForeignLibrary();
                AsyncEndpoint endpoint = open(provider)) {
            Buffers buffers = endpoint.domain().buffers();
            // The pool maps memory as it grows, and the later ones lie across its mappings.
            for (int length : new int[] {20_000, LENGTH, 50 << 20}) {
                try (Buffer source = buffers.wrapDevice(library.allocatePooled(length), length);
                        Buffer target = buffers.wrapDevice(library.allocatePooled(length), length)) {
                    assertCarries(endpoint, source, target, length);
                }
            }
        }
    }

    private static AsyncEndpoint open(String provider) {
        return FabricRegistry.load()
                .openAsyncEndpoint(Hints.builder()
                        .provider(provider)
                        .caps(Set.of(Capability.HMEM))
                        .build());
    }

    private static void assertCarries(AsyncEndpoint endpoint, Buffer source, Buffer target, int length)
            throws Exception {
        source.put(0, noise(length));
        CompletableFuture<Message> received = endpoint.receive(null, 1, 0, target.span());
        endpoint.send(endpoint.peers().insert(endpoint.address()), 1, source.span(0, length))
                .get(30, SECONDS);
        assertThat(received.get(30, SECONDS).bytes()).isEqualTo(noise(length));
    }
}
