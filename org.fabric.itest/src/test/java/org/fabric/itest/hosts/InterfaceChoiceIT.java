package org.fabric.itest.hosts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.hosts.Host.ip;
import static org.fabric.itest.hosts.Host.plug;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Entries;
import org.fabric.util.inet.Interface;
import org.fabric.util.inet.Placement;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Which address comes first, on hosts whose older devices are the wrong ones. */
class InterfaceChoiceIT {
    @RegisterExtension
    final Children children = new Children();

    @Test
    void routingTableRanksTheAddresses() throws Exception {
        Host.run(Host.builder(children), () -> {
            addDecoys();
            plug("eth1", "10.1.0.1/24");
            plug("eth0", "192.0.2.99/32", "10.0.0.1/24", "192.0.2.1/24", "192.0.2.2/24");
            assertThat(sources(hints()))
                    .as("without routes")
                    .containsExactly(
                            "10.1.0.1",
                            "10.0.0.1",
                            "192.0.2.1",
                            "192.0.2.2",
                            "192.0.2.99",
                            "2001:db8:dead::1",
                            "169.254.0.1",
                            "fe80::1",
                            "198.51.100.7",
                            "172.17.0.1",
                            "127.0.0.1",
                            "::1");
            assertBestAfter("route add 10.244.0.0/16 via 172.17.0.2", "10.1.0.1");
            assertBestAfter("route add 10.9.0.0/16 via 10.0.0.254", "10.0.0.1");
            ip("address add 2001:db8::1/64 dev eth1 nodad", "address add 2001:db8::99/128 dev eth1 nodad");
            assertBestAfter("route add ::/0 via fe80::2 dev eth1", "2001:db8::1");
            assertBestAfter("route add default via 192.0.2.254 metric 600", "192.0.2.1");
            assertBestAfter("route add default via 10.1.0.254 metric 500", "10.1.0.1");
            assertBestAfter("route add default via 10.0.0.254 table 100", "10.1.0.1");
            assertBestAfter("route add default metric 400 nexthop via 10.0.0.253 nexthop via 10.0.0.254", "10.0.0.1");
            assertBestAfter("route add default via 192.0.2.254 src 192.0.2.2 metric 300", "192.0.2.2");
            ip("link set _eth0 down");
            Host.awaitCarrier("eth0", false);
            assertThat(sources(hints())).startsWith("10.1.0.1").doesNotContain("192.0.2.2");
            // A host that speaks BGP has its own address on lo, and its routes say so.
            ip("address add 203.0.113.5/32 dev lo");
            assertBestAfter("route add 0.0.0.0/0 src 203.0.113.5 via inet6 fe80::2 dev eth1", "203.0.113.5");
        });
    }

    @Test
    void destinationRanksThemByItsOwnRoute() throws Exception {
        Host.run(Host.builder(children), () -> {
            addDecoys();
            plug("eth0", "192.0.2.1/24");
            plug("ib0", "10.0.0.1/24");
            plug("ib1", "10.1.0.1/24", "fe80::11/64");
            ip("route add default via 192.0.2.254", "route add 10.8.0.0/16 via 10.0.0.254");
            ip("route add 10.8.0.0/16 via 10.1.0.254 table 101", "rule add from 10.1.0.1 table 101");
            assertThat(sources(hints().destinationNode("10.8.0.9"))).startsWith("10.0.0.1", "192.0.2.1");
            assertThat(sources(hints().destinationNode("10.1.0.9"))).startsWith("10.1.0.1");
            assertThat(sources(hints().destinationNode("172.17.0.2"))).startsWith("172.17.0.1");
            assertThat(sources(hints().destinationNode("203.0.113.9"))).startsWith("192.0.2.1");
            assertThat(sources(hints().destinationNode("fe80::9%ib1"))).containsExactly("fe80::11");
            assertThat(devicesThatLeadTo("10.8.0.9")).containsExactly("ib0", "eth0", "ib1");
            assertThat(devicesThatLeadTo("203.0.113.9")).containsExactly("eth0");
        });
    }

    @Test
    void devicesThatComeAndGoHideNoOther() throws Exception {
        Host.run(Host.builder(children), () -> {
            for (int pod = 0; pod < 60; pod++) {
                ip(pod(pod));
            }
            plug("eth0", "192.0.2.1/24");
            CompletableFuture<Void> churn = CompletableFuture.runAsync(() -> {
                try {
                    for (int pod = 0; pod < 30; pod++) {
                        ip("link del veth" + pod, pod(60 + pod));
                    }
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            });
            while (!churn.isDone()) {
                assertThat(sources(hints())).startsWith("192.0.2.1");
            }
            churn.join();
        });
    }

    private static String pod(int number) {
        return "link add vethN type veth peer name podN\naddress add fe80::1/64 dev vethN nodad\nlink set vethN up"
                .replace("N", Integer.toString(number));
    }

    /** A load balancer's address, Docker, a dead link, and addresses that are link-local, deprecated or tentative. */
    private static void addDecoys() throws Exception {
        ip("link set lo up", "address add 198.51.100.7/32 dev lo");
        plug("docker0", "172.17.0.1/16");
        plug("old", "169.254.0.1/16", "fe80::1/64", "2001:db8:dead::1/64 preferred_lft 0");
        ip("ntable change name ndisc_cache dev old retrans 600000", "address add 2001:db8:7e57::1/64 dev old");
        ip("link add dark type veth peer name _dark", "address add 10.99.0.1/24 dev dark", "link set dark up");
        Host.awaitCarrier("dark", false);
    }

    private static void assertBestAfter(String command, String best) throws Exception {
        ip(command);
        assertThat(sources(hints())).as("after %s", command).startsWith(best);
    }

    /** Returns the devices that verbs would use, were they its own. */
    private static List<String> devicesThatLeadTo(String node) {
        return Placement.resolve(hints().destinationNode(node).build(), Interface.all()).stream()
                .filter(Placement::leavesByItsInterface)
                .map(placement -> placement.on().name())
                .toList();
    }

    private static Hints.Builder hints() {
        return Hints.builder().provider("tcp").endpointType(EndpointType.RDM);
    }

    private static List<String> sources(Hints.Builder hints) {
        return Entries.REGISTRY.find(hints.build()).stream()
                .map(InterfaceChoiceIT::host)
                .toList();
    }

    /** The name of a network of one address has the usual short form of that address. */
    private static String host(Info info) {
        return new Interface("", 0, info.source().orElseThrow(), 128).network().replace("/128", "");
    }
}
