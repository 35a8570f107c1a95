package org.fabric.util.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Settings;
import org.fabric.api.Threading;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;
import org.fabric.util.verbs.RegistrationCache.Use;

/** A cache in a domain of its own, over a device that only keeps accounts. The creating thread holds the lock. */
final class Bench implements Registrar, AutoCloseable {
    final Engine engine = new Engine(Threading.SAFE, ToolkitSettings.from(Settings.system()), Clock.SYSTEM);
    final RegistrationCache cache;
    final List<Entry> live = new ArrayList<>();
    long lockable = Long.MAX_VALUE;

    private final BufferGate gate = new BufferGate(engine, null);
    private int lastKey;

    Bench(int entries, long bytes) {
        cache = new RegistrationCache(engine, this, new CacheLimits(entries, bytes));
        engine.lock();
        cache.listenTo(gate);
    }

    Pin acquire(Buffer buffer, long offset, long length, Use use) {
        return cache.acquire(gate.admit(buffer, offset, length, false), offset, length, use);
    }

    /** Returns the keys that are registered, which count up from 1. */
    List<Integer> keys() {
        return live.stream().map(Entry::localKey).toList();
    }

    @Override
    public Keys register(long address, long length, Set<DeviceAccess> access) {
        if (live.stream().mapToLong(Entry::length).sum() + length > lockable) {
            throw new FabricException(ErrorCode.NO_MEMORY, "beyond the limit");
        }
        Entry entry = new Entry(live, ++lastKey, address, length, access);
        live.add(entry);
        return entry;
    }

    @Override
    public void close() {
        gate.close();
        cache.close();
        engine.close();
        engine.unlock();
        assertThat(keys()).as("registrations that outlive the cache").isEmpty();
    }

    record Entry(List<Entry> live, int localKey, long address, long length, Set<DeviceAccess> access) implements Keys {
        @Override
        public int remoteKey() {
            return -localKey;
        }

        @Override
        public void close() {
            assertThat(live.removeIf(entry -> entry.localKey == localKey))
                    .as("key %d is registered", localKey)
                    .isTrue();
        }
    }
}
