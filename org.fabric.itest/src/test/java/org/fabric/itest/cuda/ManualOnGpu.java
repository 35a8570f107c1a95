package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Datatype;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.group.Data;
import org.fabric.group.Group;
import org.fabric.group.Reduction;
import org.junit.jupiter.api.Test;

/** The code of docs/cuda.md. */
class ManualOnGpu {
    private static final long TAG = 1;
    private static final int SIZE = 1 << 20;

    @Test
    void sendingAndWrapping() {
        Hints hints = Hints.builder().caps(Set.of(Capability.HMEM)).build();
        hints = hints.toBuilder().provider("shm").build();
        try (AsyncEndpoint endpoint = FabricRegistry.load().openAsyncEndpoint(hints);
                ForeignLibrary library = new ForeignLibrary()) {
            Peer peer = endpoint.peers().insert(endpoint.address());
            long pointer = library.allocate(SIZE);
            long size = SIZE;
            library.upload(pointer, Copies.noise(SIZE));
            Buffer tensor = endpoint.domain().buffers().wrapDevice(pointer, size);
            var received = endpoint.receive(null, TAG, 0, tensor.span());

            try (Buffer buffer = endpoint.domain().buffers().allocateDevice(0, 1 << 20)) {
                buffer.putLong(0, 42);
                endpoint.send(peer, TAG, buffer.span()).join();
            }

            received.join();
            assertThat(tensor.getLong(0)).isEqualTo(42);
            assertThat(tensor.getLong(SIZE - Long.BYTES)).isZero();
            tensor.close();
            library.free(pointer);
        }
    }

    @Test
    void collectives() {
        Hints hints = Hints.builder().caps(Set.of(Capability.HMEM)).build();
        try (Group world = Group.builder().hints(hints).join();
                Buffer gradients = world.buffers().allocateDevice(0, 1 << 20)) {
            world.allReduce(Data.of(gradients, Datatype.FLOAT), Reduction.SUM);
            assertThat(gradients.getFloat(0)).isZero();
            assertThat(world.info().caps()).contains(Capability.HMEM);
        }
    }
}
