package org.fabric.util.match;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

/** The tables of receives and messages against two plain lists that are searched from the front. */
class TablesTest {
    private static final List<Object> SOURCES = List.of(new Object(), new Object(), new Object());
    private static final long[] MASKS = {0, 0, 0, 1, 6, 0xff, Long.MIN_VALUE, -1};

    @Property(seed = "10362", tries = 300)
    void agreesWithNaiveLists(@ForAll long seed, @ForAll @IntRange(min = 1, max = 400) int tags) {
        Model model = new Model(new Random(seed), tags);
        for (int step = 0; step < 2000; step++) {
            // Phases that favour one side let both queues grow long, and the tables with them.
            int receiveShare = step / 500 % 2 == 0 ? 70 : 20;
            int choice = model.random.nextInt(100);
            if (choice < receiveShare) {
                model.receive();
            } else if (choice < 90) {
                model.arrive();
            } else {
                model.cancel();
            }
        }
    }

    /** So many that the table also shrinks again. */
    @Property(seed = "7", tries = 3)
    void findsEachOfManyExactTags(@ForAll long first) {
        ReceiveTable<Item> posted = new ReceiveTable<>();
        List<Item> items = LongStream.range(0, 70_000)
                .mapToObj(i -> new Item(null, first + (i << 32), 0))
                .toList();
        items.forEach(item -> posted.post(item.entry, null, item.tag, 0));
        for (Item item : items) {
            assertThat(posted.find(SOURCES.get(0), item.tag)).isSameAs(item);
            posted.remove(item.entry);
            assertThat(posted.find(SOURCES.get(0), item.tag)).isNull();
        }
    }

    private static final class Item {
        final ReceiveTable.Entry<Item> entry = new ReceiveTable.Entry<>(this);
        final Object source;
        final long tag;
        final long ignore;

        Item(Object source, long tag, long ignore) {
            this.source = source;
            this.tag = tag;
            this.ignore = ignore;
        }

        boolean accepts(Letter message) {
            return (message.tag & ~ignore) == (tag & ~ignore) && (source == null || source.equals(message.source));
        }
    }

    private static final class Letter extends MessageTable.Message {
        final Object source;
        final long tag;

        Letter(Object source, long tag) {
            this.source = source;
            this.tag = tag;
        }
    }

    private static final class Model {
        final Random random;
        private final int tags;
        private final ReceiveTable<Item> posted = new ReceiveTable<>();
        private final MessageTable<Letter> waiting = new MessageTable<>();
        private final List<Item> receives = new ArrayList<>();
        private final List<Letter> messages = new ArrayList<>();

        Model(Random random, int tags) {
            this.random = random;
            this.tags = tags;
        }

        void receive() {
            Item receive = new Item(random.nextBoolean() ? null : source(), tag(), MASKS[random.nextInt(MASKS.length)]);
            Letter expected =
                    messages.stream().filter(receive::accepts).findFirst().orElse(null);
            assertThat(waiting.find(receive.source, receive.tag, receive.ignore))
                    .isSameAs(expected);
            if (expected == null) {
                receives.add(receive);
                posted.post(receive.entry, receive.source, receive.tag, receive.ignore);
            } else {
                messages.remove(expected);
                waiting.remove(expected);
            }
        }

        void arrive() {
            Letter message = new Letter(source(), tag());
            Item expected = receives.stream()
                    .filter(receive -> receive.accepts(message))
                    .findFirst()
                    .orElse(null);
            assertThat(posted.find(message.source, message.tag)).isSameAs(expected);
            if (expected == null) {
                messages.add(message);
                waiting.add(message, message.source, message.tag);
            } else {
                receives.remove(expected);
                posted.remove(expected.entry);
            }
        }

        void cancel() {
            if (random.nextInt(8) == 0) {
                Object source = source();
                assertThat(waiting.from(source))
                        .isEqualTo(messages.stream()
                                .filter(message -> message.source.equals(source))
                                .toList());
            }
            if (random.nextBoolean() && !receives.isEmpty()) {
                posted.remove(receives.remove(random.nextInt(receives.size())).entry);
            } else if (!messages.isEmpty()) {
                waiting.remove(messages.remove(random.nextInt(messages.size())));
            }
        }

        private Object source() {
            return SOURCES.get(random.nextInt(SOURCES.size()));
        }

        private long tag() {
            return random.nextInt(tags) | (random.nextInt(8) == 0 ? Long.MIN_VALUE : 0);
        }
    }
}
