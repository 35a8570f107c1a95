package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * shm with a peer under the restrictions of a default container. Under each alone and under all together, traffic
 * flows, fallbacks are counted, and a death is noticed.
 */
class ShmContainerIT {
    private static final String FULL_DEV_SHM =
            "mount -t tmpfs -o size=4k tmpfs /dev/shm && head -c 4096 /dev/zero > /dev/shm/filler && exec \"$@\"";

    @RegisterExtension
    final Stage stage = new Stage();

    @TempDir
    Path temporary;

    enum Restriction {
        OWN_PID_NAMESPACE,
        FULL_DEV_SHM,
        NO_PROCESS_VM_READV,
        NO_MEMBARRIER,
        ALL;

        boolean includes(Restriction other) {
            return this == other || this == ALL;
        }
    }

    @ParameterizedTest
    @EnumSource
    void trafficFlowsFallbacksAreCountedAndDeathIsNoticed(Restriction restriction) throws Exception {
        // The child is root in its namespace, and so would choose another directory by default.
        Entry entry = Entry.shm().with("FI_SHM_DIR", temporary.resolve("names"));
        Script script = () -> {
            Station station = entry.open();
            new Conversation(station, Line.PARENT).follow();
            Map<String, Long> statistics = station.endpoint.statistics();
            if (restriction.includes(Restriction.OWN_PID_NAMESPACE)
                    || restriction.includes(Restriction.NO_PROCESS_VM_READV)) {
                assertThat(statistics.get("shm.received.direct")).isZero();
                assertThat(statistics.get("shm.direct.fallbacks"))
                        .isPositive()
                        .isLessThanOrEqualTo(statistics.get("shm.received.streamed"));
            }
            if (restriction.includes(Restriction.NO_MEMBARRIER)) {
                Volley.play(entry, Line.PARENT, false, 2, 1);
            }
            new Conversation(station, Line.PARENT).follow();
        };
        ChildJvm child = script.start(confined(restriction));
        Station station = stage.open(entry);
        Conversation conversation = new Conversation(station, Line.to(child));
        conversation.advance(Soak.count(100, 10_000));
        conversation.finish();
        if (restriction.includes(Restriction.NO_MEMBARRIER)) {
            Volley.play(entry, Line.to(child), true, 2, 1);
        }

        Conversation last = new Conversation(station, Line.to(child));
        last.advance(20);
        child.kill();
        last.outlivePeer();
        station.assertSettled();
    }

    private ChildJvm.Builder confined(Restriction restriction) throws Exception {
        ChildJvm.Builder builder = stage.child().options("-XX:TieredStopAtLevel=1");
        if (restriction.includes(Restriction.OWN_PID_NAMESPACE)) {
            builder.prefix(Commands.prefix("unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"));
        }
        if (restriction.includes(Restriction.FULL_DEV_SHM)) {
            builder.prefix(Commands.prefix("unshare", "--map-root-user", "--mount", "sh", "-c", FULL_DEV_SHM, "sh"));
        }
        if (restriction.includes(Restriction.NO_PROCESS_VM_READV)) {
            builder.prefix(deny(), "process_vm_readv");
        }
        if (restriction.includes(Restriction.NO_MEMBARRIER)) {
            builder.prefix(deny(), "membarrier");
        }
        return builder;
    }

    private String deny() throws Exception {
        Path program = temporary.resolve("deny");
        if (!Files.exists(program)) {
            Path source = Path.of(ShmContainerIT.class.getResource("deny.c").toURI());
            Commands.run(
                    Rig.program("gcc").toString(), "-Wall", "-Werror", "-o", program.toString(), source.toString());
        }
        return program.toString();
    }
}
