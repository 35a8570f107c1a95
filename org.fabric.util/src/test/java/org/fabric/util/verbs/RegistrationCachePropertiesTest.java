package org.fabric.util.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.fabric.api.Buffer;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.verbs.RegistrationCache.Use;

/**
 * The cache against a list that is searched in full. All the buffers are the same memory, so only identity tells them
 * apart.
 */
class RegistrationCachePropertiesTest {
    private static final int BUFFERS = 3;
    private static final int SIZE = 12;

    enum Action {
        ACQUIRE,
        RELEASE,
        CLOSE_AND_REPLACE
    }

    record Step(Action action, int choice, int from, int to, Use use) {}

    @Provide
    Arbitrary<List<Step>> steps() {
        Arbitrary<Action> actions = Arbitraries.integers()
                .between(0, 20)
                .map(n -> n == 20 ? Action.CLOSE_AND_REPLACE : n % 2 == 0 ? Action.ACQUIRE : Action.RELEASE);
        Arbitrary<Integer> places = Arbitraries.integers().between(0, SIZE - 1);
        return Combinators.combine(
                        actions, Arbitraries.integers().between(0, 99), places, places, Arbitraries.of(Use.class))
                .as((action, choice, a, b, use) -> new Step(action, choice, Math.min(a, b), Math.max(a, b) + 1, use))
                .list()
                .ofMaxSize(200);
    }

    @Property(seed = "8854", tries = 500)
    void keepsWhatTheModelKeeps(
            @ForAll("steps") List<Step> steps,
            @ForAll @IntRange(max = 12) int maxEntries,
            @ForAll @IntRange(max = 80) int maxBytes) {
        ByteBuffer memory = ByteBuffer.allocateDirect(SIZE);
        List<Buffer> buffers = new ArrayList<>(Stream.generate(() -> HostBuffers.INSTANCE.wrap(memory))
                .limit(BUFFERS)
                .toList());
        Model model = new Model(maxEntries, maxBytes);
        List<Loan> loans = new ArrayList<>();
        try (Bench bench = new Bench(maxEntries, maxBytes)) {
            for (Step step : steps) {
                Buffer buffer = buffers.get(step.choice % BUFFERS);
                if (step.action == Action.ACQUIRE) {
                    Pin pin = bench.acquire(buffer, step.from, step.to - step.from, step.use);
                    Item item = model.acquire(buffer, step);
                    assertThat(List.of(pin.localKey(), pin.remoteKey())).containsExactly(item.key, -item.key);
                    assertServes(bench, pin, Pages.addressOf(memory), step);
                    loans.add(new Loan(pin, item));
                } else if (step.action == Action.CLOSE_AND_REPLACE) {
                    buffer.close();
                    model.items.removeIf(item -> item.buffer == buffer);
                    buffers.set(step.choice % BUFFERS, HostBuffers.INSTANCE.wrap(memory));
                } else if (!loans.isEmpty()) {
                    Loan loan = loans.remove(step.choice % loans.size());
                    loan.pin.release();
                    model.release(loan.item);
                }
                assertThat(bench.keys())
                        .isEqualTo(model.items.stream().map(item -> item.key).toList());
            }
        }
    }

    /** By the device's account, and not the model's. */
    private static void assertServes(Bench bench, Pin pin, long base, Step step) {
        Bench.Entry entry = bench.live.get(bench.keys().indexOf(pin.localKey()));
        assertThat(entry.address()).isBetween(base, base + step.from);
        assertThat(entry.address() + entry.length()).isBetween(base + step.to, base + SIZE);
        assertThat(step.use != Use.SINK || entry.access().contains(DeviceAccess.LOCAL_WRITE))
                .isTrue();
        assertThat(entry.access().contains(DeviceAccess.REMOTE_READ)).isEqualTo(step.use == Use.REMOTE_SOURCE);
        if (step.use == Use.REMOTE_SOURCE) {
            assertThat(entry.length()).as("bytes that peers may read").isEqualTo(step.to - step.from);
        }
    }

    private record Loan(Pin pin, Item item) {}

    private static final class Item {
        Buffer buffer;
        Step range;
        int key;
        int users;
        int idleSince;

        boolean covers(Buffer other, Step wanted) {
            return buffer == other
                    && range.use != Use.REMOTE_SOURCE
                    && range.from <= wanted.from
                    && wanted.to <= range.to
                    && (wanted.use == range.use || wanted.use == Use.SOURCE);
        }

        int length() {
            return range.to - range.from;
        }
    }

    private static final class Model {
        final List<Item> items = new ArrayList<>();
        private final int maxEntries;
        private final int maxBytes;
        private int lastKey;
        private int clock;

        Model(int maxEntries, int maxBytes) {
            this.maxEntries = maxEntries;
            this.maxBytes = maxBytes;
        }

        Item acquire(Buffer buffer, Step range) {
            Item item = items.stream()
                    .filter(each -> each.covers(buffer, range))
                    .reduce((older, newer) -> newer)
                    .orElseGet(() -> add(buffer, range));
            item.users++;
            trim();
            return item;
        }

        void release(Item item) {
            item.users--;
            item.idleSince = clock++;
            items.removeIf(
                    each -> each.users == 0 && (each.length() > maxBytes || each.range.use == Use.REMOTE_SOURCE));
            trim();
        }

        private Item add(Buffer buffer, Step range) {
            Item item = new Item();
            item.buffer = buffer;
            item.range = range;
            item.key = ++lastKey;
            items.removeIf(each -> each.users == 0 && item.covers(each.buffer, each.range));
            items.add(item);
            return item;
        }

        private void trim() {
            while (items.size() > maxEntries
                    || items.stream().mapToInt(Item::length).sum() > maxBytes) {
                Optional<Item> oldest = items.stream()
                        .filter(item -> item.users == 0)
                        .min(Comparator.comparingInt(item -> item.idleSince));
                if (oldest.isEmpty()) {
                    return;
                }
                items.remove(oldest.get());
            }
        }
    }
}
