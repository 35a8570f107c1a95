package org.fabric.itest.nio;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Spark shuffles between two executors over the fabric, with the flag and its own settings alone. */
class SparkIT {
    @Test
    @Timeout(900)
    void shuffleGoesOverShm(@TempDir Path folder) throws Exception {
        Agent.requireProfile();
        Path report = folder.resolve("report");
        long remoteBytes = Spark.shuffle(folder, Agent.reportingTo(report), new Spark.Shape(4, 4 << 20), 2).stream()
                .mapToLong(Spark.Fetch::remoteBytes)
                .sum();
        long carried = Agent.total(report, "fabric.received");
        System.out.println("Spark fetched " + remoteBytes + " bytes, and the fabric carried " + carried);
        assertThat(remoteBytes).isGreaterThan(32 << 20);
        assertThat(carried).isGreaterThan(remoteBytes * 9 / 10);
    }
}
