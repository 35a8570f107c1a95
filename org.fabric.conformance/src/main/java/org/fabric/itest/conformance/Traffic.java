package org.fabric.itest.conformance;

import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.itest.conformance.Trait.CARRIES_DATA;
import static org.fabric.itest.conformance.Trait.TOLERANT;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.fabric.api.Info;

/**
 * One round of random messages in one direction, and what must become of them. With one sender whose messages stay in
 * order, timing does not change who gets what: each receive in turn takes the oldest message left that it accepts.
 */
final class Traffic {
    enum Style {
        PLAIN,
        SPANS,
        INJECT,
        DELIVERY
    }

    record Message(long seed, boolean tagged, long tag, int length, Style style, boolean withData) {}

    /** A receive; its message is null if none is left for it. */
    record Receive(boolean tagged, long tag, long ignore, boolean directed, int capacity, Message message) {}

    private static final int COUNT = 40;
    private static final int TAGS = 8;

    final List<Message> messages = new ArrayList<>();
    final List<Receive> receives = new ArrayList<>();

    private final Info info;
    private final Random random;

    Traffic(Info info, long seed) {
        this.info = info;
        random = new Random(seed);
        for (int i = 0; i < COUNT; i++) {
            messages.add(message());
        }
        List<Message> waiting = new ArrayList<>(messages);
        for (int i = 0; i < COUNT; i++) {
            post(tagged(), random.nextInt(TAGS), random.nextBoolean() ? 0 : random.nextInt(TAGS), waiting);
        }
        while (!waiting.isEmpty()) {
            post(waiting.get(0).tagged, 0, -1, waiting);
        }
    }

    /** Returns a length up to a limit, of which every order of magnitude is as likely. */
    static int length(Random random, long limit) {
        return (int) Math.min(limit, random.nextInt(1 << random.nextInt(19)));
    }

    private Message message() {
        int length = length(random, info.maxMessageSize());
        Style style = Style.values()[random.nextInt(Style.values().length)];
        if (style == Style.INJECT && length > info.injectSize()) {
            style = Style.PLAIN;
        }
        boolean withData = CARRIES_DATA.holdsFor(info) && random.nextBoolean();
        return new Message(random.nextLong(), tagged(), random.nextInt(TAGS), length, style, withData);
    }

    private void post(boolean tagged, long tag, long ignore, List<Message> waiting) {
        Message match = waiting.stream()
                .filter(message -> message.tagged == tagged && (!tagged || ((message.tag ^ tag) & ~ignore) == 0))
                .findFirst()
                .orElse(null);
        waiting.remove(match);
        boolean anyCapacity = match == null || random.nextInt(5) == 0 && TOLERANT.holdsFor(info);
        int capacity = anyCapacity ? length(random, Integer.MAX_VALUE) : match.length;
        boolean directed = info.caps().contains(DIRECTED_RECV) && random.nextBoolean();
        receives.add(new Receive(tagged, tag, ignore, directed, capacity, match));
    }

    private boolean tagged() {
        return info.caps().contains(TAGGED) && (!info.caps().contains(MSG) || random.nextInt(3) > 0);
    }
}
