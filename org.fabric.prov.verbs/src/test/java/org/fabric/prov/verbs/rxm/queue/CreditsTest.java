package org.fabric.prov.verbs.rxm.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Random;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.transfer.Violation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CreditsTest {
    private static final int DEPTH = 16;

    /** Two ends that send, poll and hold requests back at random. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void noPacketLacksAReceiveNothingDeadlocksAndUpdatesDieOut(boolean extended) {
        Random random = new Random(5);
        End[] ends = {new End(extended), new End(extended)};
        for (int round = 0; round < 2000; round++) {
            for (int step = random.nextInt(200); step > 0; step--) {
                int side = random.nextInt(2);
                switch (random.nextInt(4)) {
                    case 0 -> ends[side].send(PacketType.DONE, 0, ends[1 - side]);
                    case 1 -> ends[side].poll(ends[1 - side]);
                    default -> ends[side].send(PacketType.EAGER, 0, ends[1 - side]);
                }
            }
            settle(ends);
            for (End end : ends) {
                assertThat(end.credits.allow(PacketType.DONE) || !extended)
                        .as("room for a reply")
                        .isTrue();
                end.release();
            }
            settle(ends);
            for (End end : ends) {
                assertThat(end.credits.allow(PacketType.EAGER))
                        .as("room for a request")
                        .isTrue();
                end.holding = random.nextBoolean();
            }
        }
    }

    @Test
    void libfabricGetsAnUpdateOnItsOwnOnlyOnceItHasRunOut() {
        Credits credits = Credits.plain(DEPTH, true);
        assertThat(credits.isUpdateDue()).isTrue();
        assertThat(credits.grant()).isEqualTo(DEPTH - 1);

        for (int packets = 1; packets < DEPTH; packets++) {
            credits.arrived();
            credits.reposted();

            assertThat(credits.isUpdateWorthwhile()).isEqualTo(packets >= DEPTH / 2);
            assertThat(credits.isUpdateDue()).isEqualTo(packets == DEPTH - 1);
        }
    }

    @Test
    void absurdUpdateIsAViolation() {
        Credits credits = Credits.plain(DEPTH, true);

        assertThatThrownBy(() -> credits.add(-1)).isInstanceOf(Violation.class);
        assertThatThrownBy(() -> credits.add(Long.MAX_VALUE)).isInstanceOf(Violation.class);
    }

    private static void settle(End[] ends) {
        for (int polls = 0; ends[0].poll(ends[1]) | ends[1].poll(ends[0]); polls++) {
            assertThat(polls).as("polls until both are silent").isLessThan(4 * DEPTH);
        }
    }

    private record Sent(PacketType type, int count) {}

    private static final class End {
        final Credits credits;
        final Queue<Sent> arrived = new ArrayDeque<>();
        boolean holding;
        int held;

        End(boolean extended) {
            credits = extended ? Credits.extended(DEPTH, DEPTH) : Credits.plain(DEPTH, true);
        }

        void send(PacketType type, int count, End to) {
            if (credits.allow(type)) {
                credits.spend();
                to.arrived.add(new Sent(type, count));
                assertThat(to.arrived.size() + to.held).as("receives in use").isLessThanOrEqualTo(DEPTH);
            }
        }

        /** Takes a packet, if there is one, and returns whether anything happened. */
        boolean poll(End other) {
            Sent packet = arrived.poll();
            if (packet != null) {
                credits.arrived();
                credits.add(packet.count);
                if (holding && packet.type.isRequest()) {
                    held++;
                } else {
                    credits.reposted();
                }
            }
            boolean updates = credits.isUpdateDue() && credits.allow(PacketType.CREDIT);
            if (updates) {
                send(PacketType.CREDIT, credits.grant(), other);
            }
            return packet != null || updates;
        }

        void release() {
            for (; held > 0; held--) {
                credits.reposted();
            }
        }
    }
}
