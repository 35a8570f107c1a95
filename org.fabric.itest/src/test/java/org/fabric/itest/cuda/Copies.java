package org.fabric.itest.cuda;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Random;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.DeviceRuntime.CopyStream;
import org.fabric.util.libc.Pages;

/** Moves a test's bytes to and from device memory through a runtime, and waits for them. */
final class Copies {
    private Copies() {}

    static byte[] noise(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    static void write(DeviceRuntime runtime, long address, byte[] bytes) {
        ByteBuffer host = ByteBuffer.allocateDirect(bytes.length).put(0, bytes);
        try (CopyStream stream = runtime.openStream(0)) {
            stream.copyToDevice(address, Pages.addressOf(host), bytes.length);
            stream.await();
        }
        Reference.reachabilityFence(host);
    }

    static byte[] read(DeviceRuntime runtime, long address, int length) {
        ByteBuffer host = ByteBuffer.allocateDirect(length);
        try (CopyStream stream = runtime.openStream(0)) {
            stream.copyToHost(Pages.addressOf(host), address, length);
            stream.await();
        }
        byte[] bytes = new byte[length];
        host.get(bytes);
        return bytes;
    }
}
