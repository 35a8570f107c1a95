package org.fabric.itest.verbs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.fabric.api.EndpointType;
import org.fabric.itest.osgi.StopUnderTraffic;
import org.junit.Before;
import org.junit.Test;

/** The verbs bundle goes under traffic, and the kernel's books show that it has left nothing. */
public class BundleOnDevice extends StopUnderTraffic {
    /** The kernel names the thread that made each, and not its process, so the counts are those of the whole guest. */
    private static final Pattern COUNT = Pattern.compile("\\b(pd|cq|qp|cm_id|mr) (\\d+)");

    private Map<String, Integer> before;

    public BundleOnDevice() {
        super("verbs", 2, EndpointType.MSG, EndpointType.RDM);
    }

    @Before
    public void count() throws Exception {
        before = resources();
    }

    @Test
    public void stopAndUpdateEndEverythingCleanlyAndLeaveNothingBehind() throws Exception {
        stopAndUpdate();
    }

    @Override
    protected void inspect(boolean running) throws Exception {
        Map<String, Integer> now = resources();
        if (running) {
            before.forEach((kind, count) -> assertThat(now.get(kind)).as(kind).isGreaterThan(count));
        } else {
            assertThat(now).isEqualTo(before);
        }
    }

    private static Map<String, Integer> resources() throws Exception {
        Process rdma = new ProcessBuilder("rdma", "resource", "show").start();
        String summary = new String(rdma.getInputStream().readAllBytes(), UTF_8);
        Map<String, Integer> counts = new HashMap<>();
        COUNT.matcher(summary).results().forEach(count -> counts.put(count.group(1), Integer.valueOf(count.group(2))));
        assertThat(counts).as(summary).hasSize(5);
        return counts;
    }
}
