package org.fabric.shell.info;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import org.fabric.api.Capability;
import org.fabric.api.DomainCapability;
import org.fabric.api.EndpointType;
import org.fabric.api.Explanation;
import org.fabric.api.Info;
import org.fabric.api.RegistrationMode;
import org.fabric.shell.FakeRegistry;
import org.fabric.shell.Outcome;
import org.junit.jupiter.api.Test;

class GetinfoToolTest {
    private final FakeRegistry registry = new FakeRegistry(
            Samples.VERBS, Samples.SHM, Info.builder("tcp", EndpointType.MSG).build());

    private Outcome run(String line) {
        registry.absences.add(new Explanation.Absence("efa", Explanation.Absence.Kind.UNAVAILABLE, "100% absent"));
        return Outcome.of(new GetinfoTool(registry), line);
    }

    @Test
    void tableHasMatchesThenRejectionsThenAbsences() {
        assertThat(run("-t rdm")).isEqualTo(new Outcome(0, """
                rank  provider       fabric     domain  type       why
                1     verbs;ofi_rxm  IB-0xfe80  rxe0    FI_EP_RDM  own order
                2     shm            shm        shm     FI_EP_RDM  own order
                -     tcp            tcp        tcp     FI_EP_MSG  type: wanted FI_EP_RDM, offered FI_EP_MSG
                -     efa            -          -       -          100% absent
                """, ""));
    }

    @Test
    void jsonHasTheSameThreeParts() {
        JsonObject json = run("-t rdm --json").json().getAsJsonObject();
        assertThat(json.getAsJsonArray("matches").get(1).getAsJsonObject().get("rank"))
                .hasToString("2");
        assertThat(json.getAsJsonArray("rejections").get(0).getAsJsonObject().get("wanted"))
                .hasToString("\"FI_EP_RDM\"");
        assertThat(json.get("absences"))
                .hasToString("[{\"provider\":\"efa\",\"kind\":\"UNAVAILABLE\",\"reason\":\"100% absent\"}]");
    }

    @Test
    void ownOptionsReachTheHints() {
        assertThat(run("--prefer rma,atomic --domain-caps peer --mr-mode virt_addr -t dgram")
                        .status())
                .isEqualTo(61);
        assertThat(registry.hints.preferredCaps()).containsExactlyInAnyOrder(Capability.RMA, Capability.ATOMIC);
        assertThat(registry.hints.domainCaps()).containsExactly(DomainCapability.PEER);
        assertThat(registry.hints.registrationModes()).containsExactly(RegistrationMode.VIRTUAL_ADDRESS);
    }
}
