package org.fabric.shell.info;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import java.util.Map;
import java.util.Optional;
import org.fabric.api.Address;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.EndpointType;
import org.fabric.api.Info;
import org.fabric.shell.FakeRegistry;
import org.fabric.shell.Outcome;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StatToolTest {
    private final FakeRegistry registry = new FakeRegistry();

    @BeforeEach
    void openTwo() {
        registry.endpoints.add(new EndpointSnapshot(
                Info.builder("shm", EndpointType.RDM).build(),
                Address.parse("fi_shm://a"),
                Optional.empty(),
                Map.of("sent.messages", 2L, "sent.bytes", 5_000_000_000L, "shm.doorbells", 7L)));
        registry.endpoints.add(new EndpointSnapshot(
                Info.builder("verbs;x", EndpointType.MSG).domainName("d").build(),
                Address.parse("fi_shm://b"),
                Optional.of(Address.parse("fi_shm://c")),
                Map.of("errors", 1L, "domain.pinned_bytes", 4096L)));
    }

    @Test
    void theTableHasARowForEachEndpoint() {
        assertThat(run("")).isEqualTo(new Outcome(0, """
                provider  domain  type  sent  bytes       received  bytes  rma  txq  rxq  unexpected  refusals  errors  pinned  address
                shm       shm     RDM   2     5000000000  -         -      -    -    -    -           -         -       -       fi_shm://a
                verbs;x   d       MSG   -     -           -         -      -    -    -    -           -         1       4096    fi_shm://b to fi_shm://c
                """, ""));
    }

    @Test
    void verboseAndJsonHaveEveryCounter() {
        assertThat(run("-v").out()).contains("\n        shm.doorbells: 7\n", "\n    peer: fi_shm://c\n");
        JsonObject first = run("--json").json().getAsJsonArray().get(0).getAsJsonObject();
        assertThat(first.get("peer").isJsonNull()).isTrue();
        assertThat(first.getAsJsonObject("statistics").get("sent.bytes").getAsLong())
                .isEqualTo(5_000_000_000L);
    }

    @Test
    void aProviderIsChosenByAnyOfItsLayers() {
        assertThat(run("-p Verbs").out()).hasLineCount(2).contains("verbs;x");
        assertThat(run("-p x").out()).hasLineCount(2).contains("verbs;x");
        assertThat(run("-p sh --json").out()).isEqualTo("[]\n");
        assertThat(run("-p sh"))
                .isEqualTo(new Outcome(0, "", "fi_stat: no endpoint of provider 'sh' is open in this framework\n"));
    }

    private Outcome run(String line) {
        return Outcome.of(new StatTool(registry), line);
    }
}
