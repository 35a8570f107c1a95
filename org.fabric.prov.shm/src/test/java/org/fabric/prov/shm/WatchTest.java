package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.lifecycle.Resource;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Frames that arrive after a poll's pass over the ring, and so are found by its watch. */
class WatchTest {
    private static final int LONGEST = 80;

    @TempDir
    Path directory;

    private final byte[] text = Station.randomBytes(2 * LONGEST);
    private Station receiver;
    private Engine engine;
    private Buffer target;
    private Runnable afterPass = () -> {};

    @BeforeEach
    void open() throws ReflectiveOperationException {
        receiver = Station.on(directory);
        target = receiver.direct(new byte[LONGEST]);
        Field field = Resource.class.getDeclaredField("engine");
        field.setAccessible(true);
        engine = (Engine) field.get(receiver.queue);
        engine.lock();
        engine.add(new Driver() {
            @Override
            public int progress() {
                afterPass.run();
                return 0;
            }

            @Override
            public long prepareToSleep() {
                return FOREVER;
            }
        });
        engine.unlock();
    }

    @AfterEach
    void close() {
        receiver.close();
    }

    /** They lap the ring several times, so padding comes too. */
    @Test
    void messagesOfEveryKindMeetTheirReceivesInAnyPlace() {
        try (Station sender = Station.on(directory)) {
            sender.sendTo(receiver, 8);
            Peer peer = sender.insert(receiver);
            Buffer source = sender.direct(text);
            Random random = new Random(1);
            for (long number = 0; number < 3000; number++) {
                long tag = number;
                int length = random.nextInt(random.nextBoolean() ? 33 : LONGEST);
                int offset = random.nextInt(LONGEST);
                int room = random.nextInt(8) == 0 ? length / 2 : LONGEST;
                TransmitFlags flags = random.nextInt(8) == 0 ? TransmitFlags.REMOTE_DATA : TransmitFlags.NONE;
                if (random.nextInt(8) == 0) {
                    assertThat(receiver.endpoint.receiveTagged(-1, target, 0, 0, "never"))
                            .isTrue();
                }
                assertThat(receiver.endpoint.receiveTagged(tag, target, 0, room, "in"))
                        .isTrue();

                Station.Ended ended =
                        watchFor(() -> sender.endpoint.sendTagged(peer, tag, source, offset, length, flags, 5, "out"));

                assertThat(ended.error()).isEqualTo(room < length ? ErrorCode.TRUNCATED : null);
                assertThat(ended.length()).isEqualTo(Math.min(room, length));
                assertThat(target.asByteBuffer(0, ended.length()))
                        .isEqualTo(ByteBuffer.wrap(text, offset, (int) ended.length()));
                assertThat(sender.await("out").error()).isNull();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, Frame.SHORT - 1, 0xffff})
    void anImpossibleLengthCutsItsSenderOff(int length) {
        try (Rogue rogue = new Rogue(directory)) {
            rogue.greet(receiver, hello -> hello);
            RingWriter ring = new RingWriter(rogue.segment, Segment.REQUESTS);
            ring.claimLine();

            Station.Ended ended = watchForSecondFrame(
                    rogue,
                    () -> ring.publish(Frame.MESSAGE, 0, Frame.LINE),
                    () -> ring.publish(Frame.MESSAGE, 0, length));

            assertThat(ended.message()).contains("an impossible frame length");
        }
    }

    @Test
    void aWholeLineInTheMiddleOfOneCutsItsSenderOff() {
        try (Rogue rogue = new Rogue(directory)) {
            rogue.greet(receiver, hello -> hello);
            ByteBuffer shared = rogue.segment.memory();
            int first = Segment.REQUESTS.start();

            Station.Ended ended = watchForSecondFrame(
                    rogue,
                    () -> shared.putLong(first, Frame.header(0, Frame.MESSAGE, Frame.COMPACT, Frame.HALF_LINE)),
                    () -> shared.putLong(
                            first + Frame.HALF_LINE, Frame.header(Frame.HALF_LINE, Frame.MESSAGE, 0, Frame.LINE)));

            assertThat(ended.message()).contains("an impossible frame length or position");
        }
    }

    private Station.Ended watchForSecondFrame(Rogue rogue, Runnable writeFirst, Runnable writeSecond) {
        Peer peer = receiver.peers.insert(rogue.address);
        assertThat(receiver.endpoint.receive(peer, target, 0, LONGEST, ReceiveFlags.NONE, "first"))
                .isTrue();
        writeFirst.run();
        rogue.ring();
        assertThat(receiver.await("first").error()).isNull();
        assertThat(receiver.endpoint.receive(peer, target, 0, LONGEST, ReceiveFlags.NONE, "in"))
                .isTrue();
        return watchFor(writeSecond);
    }

    /** Returns what the one poll ends during which a frame is written. Only a poll that follows an idle one looks again. */
    private Station.Ended watchFor(Runnable write) {
        engine.lock();
        engine.checkDescriptors();
        engine.unlock();
        receiver.poll();
        receiver.poll();
        afterPass = write;
        receiver.poll();
        afterPass = () -> {};
        assertThat(receiver.ended).hasSize(1);
        return receiver.ended.remove(0);
    }
}
