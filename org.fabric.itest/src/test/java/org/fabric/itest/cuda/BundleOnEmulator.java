package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.itest.osgi.FelixContainer;
import org.junit.Test;
import org.osgi.framework.Bundle;
import org.osgi.framework.wiring.BundleWiring;
import org.osgi.framework.wiring.FrameworkWiring;

/** The CUDA bundle can be left out, started late, stopped under a pending receive, and started again. */
public class BundleOnEmulator extends FelixContainer {
    private static final int SIZE = 100_000;
    private static final Hints HOST =
            Hints.builder().provider("shm").caps(Set.of(Capability.TAGGED)).build();
    private static final Hints DEVICE =
            HOST.toBuilder().caps(Set.of(Capability.TAGGED, Capability.HMEM)).build();

    @Override
    protected List<String> moreBundles() {
        return List.of("org.fabric.jnr", "org.fabric.util", "org.fabric.prov.shm");
    }

    @Test
    public void deviceMemoryComesAndGoesWithTheBundleAndHostMemoryStays() throws Exception {
        try (EndpointStack host = registry.openRdmEndpoint(HOST, 16)) {
            assertNoDeviceMemory();
            assertCarries(host, host.domain().buffers().allocate(2 * SIZE));

            List<Long> before = resources();
            Bundle cuda = context.installBundle(jar("org.fabric.cuda").toUri().toString());
            for (int life = 0; life < 2; life++) {
                cuda.start();
                await(() -> !registry.find(DEVICE).isEmpty());
                stopUnderAReceive(cuda);
                assertNoDeviceMemory();
                assertThat(resources()).isEqualTo(before);
            }

            WeakReference<ClassLoader> loader =
                    new WeakReference<>(cuda.adapt(BundleWiring.class).getClassLoader());
            cuda.uninstall();
            CountDownLatch refreshed = new CountDownLatch(1);
            context.getBundle(0).adapt(FrameworkWiring.class).refreshBundles(null, event -> refreshed.countDown());
            refreshed.await();
            await(() -> {
                System.gc();
                return loader.get() == null;
            });
            assertCarries(host, host.domain().buffers().allocate(2 * SIZE));
        }
    }

    private void stopUnderAReceive(Bundle cuda) throws Exception {
        try (EndpointStack stack = registry.openRdmEndpoint(DEVICE, 16)) {
            Buffer memory = stack.domain().buffers().allocateDevice(0, 2 * SIZE);
            assertCarries(stack, memory);
            assertThat(stack.endpoint().receiveTagged(2, memory, 0, SIZE, null)).isTrue();

            cuda.stop();

            assertThat(outcomes(stack, 1)).containsExactly(ErrorCode.CANCELED);
            assertThatThrownBy(() -> memory.getByte(0)).isInstanceOf(FabricException.class);
            assertThatThrownBy(() -> stack.domain().buffers().allocateDevice(0, 1))
                    .isInstanceOf(FabricException.class);
            assertCarries(stack, stack.domain().buffers().allocate(2 * SIZE));
        }
    }

    private void assertNoDeviceMemory() {
        assertThatThrownBy(() -> registry.select(DEVICE)).hasMessageContaining("org.fabric.cuda");
    }

    /** Sends the first half of a buffer to its second half. */
    private static void assertCarries(EndpointStack stack, Buffer buffer) throws InterruptedException {
        byte[] bytes = Copies.noise(SIZE);
        buffer.put(0, bytes);
        Peer self = stack.peers().insert(stack.endpoint().address());
        assertThat(stack.endpoint().receiveTagged(1, buffer, SIZE, SIZE, null)).isTrue();
        while (!stack.endpoint().sendTagged(self, 1, buffer, 0, SIZE, null)) {
            stack.queue().poll(completion -> {});
        }
        assertThat(outcomes(stack, 2)).containsOnlyNulls();
        byte[] arrived = new byte[SIZE];
        buffer.get(SIZE, arrived);
        assertThat(arrived).isEqualTo(bytes);
    }

    private static List<ErrorCode> outcomes(EndpointStack stack, int count) throws InterruptedException {
        List<ErrorCode> errors = new ArrayList<>();
        while (errors.size() < count) {
            stack.queue().await(completion -> errors.add(completion.error()), Duration.ofMillis(10));
        }
        return errors;
    }

    private static List<Long> resources() {
        return List.of(CudaSim.live("allocation"), CudaSim.live("pin"), CudaSim.live("stream"));
    }
}
