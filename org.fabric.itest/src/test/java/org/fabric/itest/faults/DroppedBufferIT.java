package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Buffers that the application drops, and the collector looks for, while their operations are pending. */
class DroppedBufferIT {
    private static final int LENGTH = 200_000;
    private static final int ROUNDS = Soak.count(Scale.isBrief() ? 2 : 8, 500);

    @RegisterExtension
    final Stage stage = new Stage();

    @TempDir
    Path directory;

    @ForEachEntry
    void theyLastAsLongAsTheyAreNeededAndNoLonger(Entry entry) throws Exception {
        String file = Files.write(directory.resolve("target"), new byte[LENGTH]).toString();
        Script script = () -> drop(entry, Path.of(file));
        ChildJvm dropper = script.start(stage.child().options(Footprint.FIXED_HEAP));
        Station station = stage.open(entry);
        Line line = Line.to(dropper);
        Peer peer = station.meet(line);
        for (int round = 0; round < ROUNDS; round++) {
            assertThat(station.hear(line)).isEqualTo("collected");
            station.receive(peer, 1, LENGTH).delivers(1, LENGTH);
            station.receive(peer, 2, LENGTH).delivers(2, LENGTH);
            station.send(peer, round, LENGTH).succeeds();
        }
        assertThat(station.hear(line)).isEqualTo("restored");
    }

    private static void drop(Entry entry, Path file) throws Exception {
        Station station = entry.open();
        Peer peer = station.meet(Line.PARENT);
        Footprint baseline = null;
        for (int round = 0; round < ROUNDS; round++) {
            List<WeakReference<Buffer>> dropped = new ArrayList<>();
            List<Operation> operations = startAndDrop(station, peer, file, dropped);
            System.gc();
            // Time for a cleaner to do its worst.
            Thread.sleep(5);
            Parent.send("collected");
            for (Operation operation : operations) {
                operation.succeeds();
            }
            assertThat(Files.readAllBytes(file)).isEqualTo(Messages.bytes(round, LENGTH));
            station.runUntil("the library to let go of the buffers", () -> {
                System.gc();
                return dropped.stream().allMatch(buffer -> buffer.refersTo(null));
            });
            if (round == 0) {
                baseline = Footprint.now();
            }
        }
        baseline.assertRestored();
        Parent.send("restored");
    }

    /** The receive goes to a mapped file, which can be read when its buffer has gone. */
    private static List<Operation> startAndDrop(
            Station station, Peer peer, Path file, List<WeakReference<Buffer>> dropped) throws InterruptedException {
        Buffers buffers = station.domain.buffers();
        Buffer allocated = buffers.allocate(Footprint.CONSPICUOUS);
        Buffer wrapped = buffers.wrap(ByteBuffer.allocateDirect(LENGTH));
        Buffer mapped = buffers.map(file, 0, LENGTH);
        allocated.put(0, Messages.bytes(1, LENGTH));
        wrapped.put(0, Messages.bytes(2, LENGTH));
        Stream.of(allocated, wrapped, mapped).map(WeakReference::new).forEach(dropped::add);
        return List.of(
                station.start(station.sending(peer, 1, allocated.span(0, LENGTH), TransmitFlags.NONE)),
                station.start(station.sending(peer, 2, wrapped.span(), TransmitFlags.NONE)),
                station.start(context -> station.post(peer, Station.ANY, mapped.span(), context)));
    }
}
