package org.fabric.prov.shm.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import org.fabric.stress.StartingLine;
import org.fabric.stress.StoreBuffer;
import org.fabric.util.memory.Bytes;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/**
 * A sender publishes a frame while the receiver stops polling. Either the receiver's last look finds the frame, or the
 * sender learns that the receiver has stopped. Each result is those two facts, in that order.
 */
public class DoorbellStress {
    /** Both sides fence for themselves. */
    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "The receiver sleeps on a frame, and nobody wakes it.")
    @Outcome(expect = ACCEPTABLE, desc = "The receiver finds the frame, or is woken.")
    @State
    public static class Park {
        private final Sides sides = new Sides(0);

        @Actor
        public void receiver(ZZ_Result result) {
            result.r1 = sides.parkAndLook();
        }

        @Actor
        public void sender(ZZ_Result result) {
            result.r2 = sides.publishAndRing();
        }
    }

    /** The sender leaves its fence out, and the receiver runs it for both. */
    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "The receiver sleeps on a frame, and nobody wakes it.")
    @Outcome(expect = ACCEPTABLE, desc = "The receiver finds the frame, or is woken.")
    @State
    public static class ParkWhileStreaming {
        private final Sides sides = new Sides(Sides.STREAM);

        @Actor
        public void receiver(ZZ_Result result) {
            result.r1 = sides.parkAndLook();
        }

        @Actor
        public void sender(ZZ_Result result) {
            result.r2 = sides.publishAndRing();
        }
    }

    /** The receiver stops for good. */
    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "The frame is lost, and its sender does not know.")
    @Outcome(expect = ACCEPTABLE, desc = "The receiver finds the frame, or the sender finds the seal.")
    @State
    public static class SealWhileStreaming {
        private final Sides sides = new Sides(Sides.STREAM);

        @Actor
        public void receiver(ZZ_Result result) {
            result.r1 = sides.sealAndLook();
        }

        @Actor
        public void sender(ZZ_Result result) {
            result.r2 = sides.publishAndRing();
        }
    }

    /** The two doorbells of a channel, on the start of a segment. One word stands for the ring. */
    private static final class Sides {
        static final int STREAM = 1 << 20;

        private static final int FRAME = Math.max(Segment.SENDER_ATTENTION, Segment.RECEIVER_ATTENTION) + 128;

        private boolean rung;
        private final ByteBuffer memory = ByteBuffer.allocateDirect(FRAME + Long.BYTES);
        private final LongBuffer words = memory.order(ByteOrder.LITTLE_ENDIAN).asLongBuffer();
        private final Doorbell sender = new Doorbell(memory, true, () -> rung = true);
        private final Doorbell receiver = new Doorbell(memory, false, () -> {});
        private final StartingLine start = new StartingLine();

        Sides(int framesServed) {
            receiver.served(framesServed);
        }

        boolean publishAndRing() {
            // As in a busy channel, each side has cached the word that it will read, so that its own store is the
            // slower.
            Bytes.INT.getAcquire(memory, Segment.RECEIVER_ATTENTION);
            start.await();
            StoreBuffer.stall();
            VarHandle.releaseFence();
            words.put(FRAME / Long.BYTES, 1);
            sender.ring();
            return rung || sender.sawSeal();
        }

        boolean parkAndLook() {
            look();
            start.await();
            StoreBuffer.stall();
            Doorbell.fence(receiver.park());
            return look();
        }

        boolean sealAndLook() {
            look();
            start.await();
            StoreBuffer.stall();
            receiver.seal();
            return look();
        }

        private boolean look() {
            return (int) Bytes.INT.getAcquire(memory, FRAME) != 0;
        }
    }
}
