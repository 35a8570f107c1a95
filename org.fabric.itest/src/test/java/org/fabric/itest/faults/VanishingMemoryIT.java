package org.fabric.itest.faults;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.CONNECTION_ABORTED;
import static org.fabric.api.ErrorCode.PEER_GONE;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Files that are truncated under their buffers, and arenas that are confined or closed. Only their own operations fail. */
class VanishingMemoryIT {
    private static final int SIZE = Messages.LARGEST;

    @RegisterExtension
    final Stage stage = new Stage();

    @TempDir
    Path directory;

    private Station near;
    private Station far;
    private Peer toFar;

    enum Mapper {
        LIBRARY,
        APPLICATION
    }

    @ForEachEntry(on = RDM)
    void aReadOfATruncatedFileFailsOrGivesWhatTheFileHeld(Entry entry, Mapper mapper) throws Exception {
        open(entry);
        Buffer file = map(far, mapper);
        RemoteRegion region =
                far.domain.register(file, EnumSet.of(Access.REMOTE_READ)).remote();
        Buffer target = near.domain.buffers().wrap(new byte[SIZE]);
        end(near.start(context -> near.endpoint.read(toFar, target, 0, 100, region, 0, context)))
                .succeeds();
        truncate(0);

        for (int length : new int[] {100, SIZE}) {
            Operation read =
                    end(near.start(context -> near.endpoint.read(toFar, target, 0, length, region, 0, context)));
            // A device reads the pages that it has pinned, which a truncation leaves to it.
            if (read.error == null) {
                Messages.check(target, 0, 0, length);
            } else {
                read.fails(ErrorCode.ACCESS_DENIED, "truncated file");
            }
        }
        assertStillWorks();
    }

    @ForEachEntry(on = RDM)
    void aSendWhoseFileIsTruncatedMeanwhileDeliversNoOtherBytes(Entry entry, Mapper mapper) throws Exception {
        open(entry);
        Buffer file = map(near, mapper);
        Operation send = near.start(near.sending(toFar, 0, file.span(), TransmitFlags.NONE));
        near.runUntil("the announcement", () -> far.endpoint.statistics().get("unexpected.messages") == 1);
        truncate(SIZE / 2);
        Operation receive = far.receive(null, 0, SIZE);

        end(send).fails(ErrorCode.INVALID_ARGUMENT, "truncated");
        if (!far.endpoint.cancel(receive) && end(receive).error == null) {
            receive.delivers(0, SIZE);
        }
        assertThatThrownBy(() -> near.endpoint.sendTagged(toFar, 0, file, SIZE - 8, 8, null))
                .isInstanceOf(FabricException.class)
                .hasMessageContaining("truncated");
        assertStillWorks();
    }

    @ForEachEntry(on = RDM)
    void aReceiveIntoATruncatedFileFails(Entry entry, Mapper mapper) throws Exception {
        open(entry);
        Buffer file = map(far, mapper);
        Operation small = far.receive(null, 1, file);
        Operation large = far.receive(null, 2, file);
        truncate(0);
        near.send(toFar, 1, 100);
        near.send(toFar, 2, SIZE);

        end(small).fails(ErrorCode.INVALID_ARGUMENT, "truncated");
        assertThat(end(large).error).isNotNull();
        assertStillWorks();
    }

    /** More is sent than the path holds, so the truncation finds one message half way out. */
    @ForEachEntry(on = RDM)
    void aSendThatHasBegunIsNeverFinishedWithOtherBytes(Entry entry, Mapper mapper) throws Exception {
        open(entry);
        int length = Math.min(SIZE, 1 << 18);
        Buffer file = map(near, mapper);
        List<Operation> sends = new ArrayList<>();
        for (int i = 0; i < 64; i++) {
            sends.add(near.start(near.sending(toFar, 0, file.span(0, length), TransmitFlags.NONE)));
        }
        near.runUntil("the announcements", () -> far.endpoint.statistics().get("unexpected.messages") == 64);
        List<Operation> receives = new ArrayList<>();
        for (int i = 0; i < 64; i++) {
            receives.add(far.receive(null, 0, length));
        }
        near.chores.clear();
        near.runFor(Duration.ofMillis(20));
        truncate(0);
        near.runFor(Duration.ofMillis(5));
        near.chores.add(far::poll);

        for (Operation send : sends) {
            end(send);
        }
        for (Operation receive : receives) {
            if (!far.endpoint.cancel(receive) && end(receive).error == null) {
                receive.delivers(0, length);
            }
        }
    }

    /** The truncation falls between two looks at the file, so the transfer itself meets the missing pages. */
    @ForEachEntry(on = RDM)
    void aTruncationDuringAStreamOfReceivesSparesTheSender(Entry entry, Mapper mapper) throws Exception {
        open(entry);
        for (int round = 0; round < 8; round++) {
            Buffer file = map(far, mapper);
            List<Operation> operations = new ArrayList<>();
            for (int i = 0; i < 16; i++) {
                operations.add(far.receive(null, 0, file));
                operations.add(near.send(toFar, 0, SIZE));
            }
            end(operations.get(0)).succeeds();
            Task<Void> truncation = Task.run("the truncation", () -> truncate(0));
            for (Operation operation : operations) {
                assertThat(end(operation).error).as("%s", operation).isNotIn(PEER_GONE, CONNECTION_ABORTED);
            }
            truncation.join();
            file.close();
        }
        assertStillWorks();
    }

    @ForEachEntry(on = RDM)
    void aConfinedArenaWorksWhicheverThreadPolls(Entry entry) throws Exception {
        assumeTrue(Runtime.version().feature() >= 22, "arenas need JDK 22");
        open(entry);
        Buffer confined;
        try (AutoCloseable arena = confinedArena()) {
            ByteBuffer bytes = allocate(arena);
            confined = near.domain.buffers().wrap(bytes.put(0, Messages.bytes(0, SIZE)));
            Operation send = near.start(near.sending(toFar, 0, confined.span(), TransmitFlags.NONE));
            Operation receive = far.receive(null, 0, SIZE);
            new Task<>(
                            "another thread",
                            () -> end(send).hasEnded() && end(receive).hasEnded())
                    .join();
            send.succeeds();
            receive.delivers(0, SIZE);
        }
        assertThatThrownBy(() -> near.endpoint.sendTagged(toFar, 0, confined, 0, 8, null))
                .isInstanceOf(FabricException.class)
                .hasMessageContaining("arena");
        assertStillWorks();
    }

    /** Another thread cannot tell whether the arena has been closed, so it must not let the kernel write there either. */
    @ForEachEntry(on = RDM)
    void aReceiveIntoAnotherThreadsArenaFailsAloneAndWritesNothing(Entry entry) throws Exception {
        assumeTrue(Runtime.version().feature() >= 22, "arenas need JDK 22");
        open(entry);
        try (AutoCloseable arena = confinedArena()) {
            ByteBuffer bytes = allocate(arena);
            Operation receive = far.receive(null, 0, far.domain.buffers().wrap(bytes));
            Task.run("another thread", () -> {
                        near.send(toFar, 0, SIZE);
                        end(receive);
                    })
                    .join();
            receive.fails(ErrorCode.INVALID_ARGUMENT, "confined");
            assertThat(bytes.mismatch(ByteBuffer.allocate(SIZE)))
                    .as("the first byte that was written")
                    .isNegative();
        }
        assertStillWorks();
    }

    private static AutoCloseable confinedArena() throws ReflectiveOperationException {
        return (AutoCloseable)
                Class.forName("java.lang.foreign.Arena").getMethod("ofConfined").invoke(null);
    }

    private static ByteBuffer allocate(AutoCloseable arena) throws ReflectiveOperationException {
        Object segment = Class.forName("java.lang.foreign.Arena")
                .getMethod("allocate", long.class)
                .invoke(arena, SIZE);
        return (ByteBuffer) Class.forName("java.lang.foreign.MemorySegment")
                .getMethod("asByteBuffer")
                .invoke(segment);
    }

    private void open(Entry entry) {
        near = stage.open(entry);
        far = stage.open(entry);
        near.chores.add(far::poll);
        toFar = near.peers.insert(far.endpoint.address());
    }

    private Buffer map(Station station, Mapper mapper) throws IOException {
        Path path = Files.write(directory.resolve("file"), Messages.bytes(0, SIZE));
        if (mapper == Mapper.LIBRARY) {
            return station.domain.buffers().map(path, 0, SIZE);
        }
        try (FileChannel channel = FileChannel.open(path, READ, WRITE)) {
            return station.domain.buffers().wrap(channel.map(FileChannel.MapMode.READ_WRITE, 0, SIZE));
        }
    }

    private void truncate(long size) throws IOException {
        try (FileChannel channel = FileChannel.open(directory.resolve("file"), WRITE)) {
            channel.truncate(size);
        }
    }

    private Operation end(Operation operation) throws InterruptedException {
        near.runUntil("the end of an operation", operation::hasEnded);
        return operation;
    }

    private void assertStillWorks() throws InterruptedException {
        near.send(toFar, 9, SIZE);
        end(far.receive(null, 9, SIZE)).delivers(9, SIZE);
    }
}
