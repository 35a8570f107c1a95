package org.fabric.util.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import org.fabric.api.FabricException;
import org.fabric.api.SharedMemory;
import org.junit.jupiter.api.Test;

class HostSharedMemoryTest {
    @Test
    void outlivesItsCreatorAndItsName() {
        SharedMemory created = HostSharedMemory.allocate(4096);
        try (SharedMemory attached = HostSharedMemory.attach(created.name())) {
            ByteBuffer view = created.bytes().putLong(0, 7);
            created.close();
            assertThat(view.getLong(0)).isZero();
            assertThat(attached.bytes().getLong(0)).isEqualTo(7);
            assertThatThrownBy(() -> HostSharedMemory.attach(created.name())).hasMessageContaining("withdrawn");
        }
    }

    @Test
    void discardsWholeBlocksForEveryone() {
        int block = 64 << 10;
        try (SharedMemory created = HostSharedMemory.allocate(2 * block);
                SharedMemory attached = HostSharedMemory.attach(created.name())) {
            ByteBuffer view = created.bytes().putLong(0, 7).putLong(block, 8);
            attached.discard(block, block);
            assertThat(view.getLong(0)).isEqualTo(7);
            assertThat(view.getLong(block)).isZero();
            assertThatThrownBy(() -> created.discard(1, 100)).hasMessageContaining("whole blocks");
            assertThatThrownBy(() -> created.discard(2 * block, block)).hasMessageContaining("outside");
        }
    }

    @Test
    void refusesBadNamesAndSizes() {
        try (SharedMemory memory = HostSharedMemory.allocate(4096)) {
            String otherLabel = memory.name().replaceFirst("\\p{XDigit}+$", "0");
            assertThatThrownBy(() -> HostSharedMemory.attach(otherLabel)).hasMessageContaining("cannot attach");
            assertThatThrownBy(() -> HostSharedMemory.attach("memory")).hasMessageContaining("not the name");
            assertThatThrownBy(() -> HostSharedMemory.allocate(0)).isInstanceOf(FabricException.class);
        }
    }
}
