package org.fabric.util.libc;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Our constants and offsets against what a C compiler finds in the system's headers. */
class LayoutTest {
    private static final String HEADERS =
            "errno.h fcntl.h linux/magic.h linux/membarrier.h poll.h stddef.h sys/epoll.h sys/eventfd.h sys/file.h sys/mman.h sys/resource.h sys/socket.h sys/statfs.h sys/syscall.h sys/timerfd.h sys/un.h time.h unistd.h";

    private final StringBuilder source = new StringBuilder("#define _GNU_SOURCE\n");

    @Test
    void constantsAndOffsetsAreThoseOfTheHeaders(@TempDir Path directory) throws Exception {
        Rigs.require(
                Stream.of(System.getenv("PATH").split(":")).anyMatch(dir -> Files.isExecutable(Path.of(dir, "gcc"))),
                "gcc");
        Stream.of(HEADERS.split(" ")).forEach(header -> source.append("#include <" + header + ">\n"));
        errors();
        files();
        waiting();
        sockets();
        tcp();
        netlink();
        Path file = Files.writeString(directory.resolve("layout.c"), source);
        Process gcc = new ProcessBuilder("gcc", "-fsyntax-only", file.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(gcc.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(gcc.waitFor()).as(output).isZero();
    }

    private void errors() throws IllegalAccessException {
        for (var field : Errno.class.getFields()) {
            equal(field.getInt(null), field.getName());
        }
    }

    private void files() {
        equal(Libc.RLIMIT_NOFILE, "RLIMIT_NOFILE");
        equal(Libc.RLIMIT_MEMLOCK, "RLIMIT_MEMLOCK");
        equal(Libc.SYS_GETRANDOM, "SYS_getrandom");
        equal(Libc.SYS_MEMFD_CREATE, "SYS_memfd_create");
        equal(Libc.F_SETFL, "F_SETFL");
        equal(Libc.O_NONBLOCK, "O_NONBLOCK");
        equal(Pages.PROT_READ, "PROT_READ");
        equal(Pages.PROT_READ_WRITE, "PROT_READ | PROT_WRITE");
        equal(Pages.MAP_SHARED, "MAP_SHARED");
        equal(Pages.MAP_PRIVATE, "MAP_PRIVATE");
        equal(Pages.MAP_FIXED, "MAP_FIXED");
        equal(Pages.MAP_ANONYMOUS, "MAP_ANONYMOUS");
        equal(Pages.MAP_NORESERVE, "MAP_NORESERVE");
        equal(Pages.MADV_DONTNEED, "MADV_DONTNEED");
        equal(NativeFile.O_RDONLY, "O_RDONLY");
        equal(Pages.MADV_REMOVE, "MADV_REMOVE");
        equal(NativeFile.O_RDWR, "O_RDWR");
        equal(NativeFile.O_CREAT, "O_CREAT");
        equal(NativeFile.O_CLOEXEC, "O_CLOEXEC & EPOLL_CLOEXEC & EFD_CLOEXEC & TFD_CLOEXEC");
        equal(NativeFile.MFD_CLOEXEC_SEALABLE, "MFD_CLOEXEC | MFD_ALLOW_SEALING");
        equal(NativeFile.F_ADD_SEALS, "F_ADD_SEALS");
        equal(NativeFile.F_GET_SEALS, "F_GET_SEALS");
        equal(NativeFile.F_SEAL_SEAL, "F_SEAL_SEAL");
        equal(NativeFile.F_SEAL_SHRINK, "F_SEAL_SHRINK");
        equal(NativeFile.F_SEAL_GROW, "F_SEAL_GROW");
        equal(NativeFile.STATFS_SIZE, "sizeof(struct statfs)");
        equal(0, "offsetof(struct statfs, f_type)");
        equal(NativeFile.HUGETLBFS_MAGIC, "HUGETLBFS_MAGIC");
        equal(NativeFile.LOCK_EXCLUSIVE_NOW, "LOCK_EX | LOCK_NB");
        equal(NativeFile.SEEK_END, "SEEK_END");
        equal(NativeFile.F_SEAL_FUTURE_WRITE, "F_SEAL_FUTURE_WRITE");
    }

    private void waiting() {
        equal(Membarrier.SYSCALL, "SYS_membarrier");
        equal(Membarrier.GLOBAL_EXPEDITED, "MEMBARRIER_CMD_GLOBAL_EXPEDITED");
        equal(Membarrier.REGISTER_GLOBAL_EXPEDITED, "MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED");
        equal(Membarrier.PRIVATE_EXPEDITED, "MEMBARRIER_CMD_PRIVATE_EXPEDITED");
        equal(Membarrier.REGISTER_PRIVATE_EXPEDITED, "MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED");
        equal(Epoll.EVENT_SIZE, "sizeof(struct epoll_event)");
        equal(Epoll.EVENT_DATA, "offsetof(struct epoll_event, data)");
        equal(Epoll.INPUT, "EPOLLIN");
        equal(Epoll.OUTPUT, "EPOLLOUT");
        equal(Epoll.HANG_UP, "EPOLLRDHUP | EPOLLHUP | EPOLLERR");
        equal(Epoll.ONE_SHOT, "EPOLLONESHOT");
        equal(TimerDescriptor.CLOCK_MONOTONIC, "CLOCK_MONOTONIC");
        equal(TimerDescriptor.ITIMERSPEC_SIZE, "sizeof(struct itimerspec)");
        equal(TimerDescriptor.ITIMERSPEC_VALUE, "offsetof(struct itimerspec, it_value)");
        equal(Epoll.CTL_MOD, "EPOLL_CTL_MOD");
        equal(Epoll.CTL_ADD, "EPOLL_CTL_ADD");
        equal(Epoll.CTL_DEL, "EPOLL_CTL_DEL");
        equal(Sleeper.POLLFD_SIZE, "sizeof(struct pollfd)");
        equal(Sleeper.POLLFD_EVENTS, "offsetof(struct pollfd, events)");
        equal(Sleeper.POLLFD_REVENTS, "offsetof(struct pollfd, revents)");
        equal(Sleeper.POLLIN, "POLLIN");
        equal(Sleeper.EFD_NONBLOCK, "EFD_NONBLOCK");
        equal(8, "offsetof(struct timespec, tv_nsec)");
    }

    private void sockets() {
        equal(UnixSockets.MAX_PATH + 1, "sizeof(((struct sockaddr_un *) 0)->sun_path)");
        equal(Short.BYTES, "offsetof(struct sockaddr_un, sun_path)");
        equal(UnixSockets.AF_UNIX, "AF_UNIX");
        equal(UnixSockets.SOCK_SEQPACKET, "SOCK_SEQPACKET");
        equal(UnixSockets.SOCK_NONBLOCK_CLOEXEC, "SOCK_NONBLOCK | SOCK_CLOEXEC");
        equal(UnixSockets.SOL_SOCKET, "SOL_SOCKET");
        equal(UnixSockets.SO_PEERCRED, "SO_PEERCRED");
        equal(UnixSockets.SCM_RIGHTS, "SCM_RIGHTS");
        equal(UnixSockets.SHUT_RD, "SHUT_RD");
        equal(UnixSockets.MSG_PEEK, "MSG_PEEK");
        equal(UnixSockets.MSG_CTRUNC, "MSG_CTRUNC");
        equal(UnixSockets.MSG_NOSIGNAL, "MSG_NOSIGNAL");
        equal(UnixSockets.MSG_CMSG_CLOEXEC, "MSG_CMSG_CLOEXEC");
        equal(UnixSockets.MSGHDR_IOV, "offsetof(struct msghdr, msg_iov)");
        equal(UnixSockets.MSGHDR_IOVLEN, "offsetof(struct msghdr, msg_iovlen)");
        equal(UnixSockets.MSGHDR_CONTROL, "offsetof(struct msghdr, msg_control)");
        equal(UnixSockets.MSGHDR_CONTROLLEN, "offsetof(struct msghdr, msg_controllen)");
        equal(UnixSockets.MSGHDR_FLAGS, "offsetof(struct msghdr, msg_flags)");
        equal(UnixSockets.MSGHDR_SIZE, "sizeof(struct msghdr)");
        equal(UnixSockets.CMSG_LEVEL, "offsetof(struct cmsghdr, cmsg_level)");
        equal(UnixSockets.CMSG_TYPE, "offsetof(struct cmsghdr, cmsg_type)");
        equal(UnixSockets.CMSG_DATA, "CMSG_LEN(0)");
        equal(16, "sizeof(struct iovec)");
        equal(8, "offsetof(struct iovec, iov_len)");
        equal(12, "sizeof(struct ucred)");
        equal(4, "offsetof(struct ucred, uid)");
    }

    private void tcp() {
        source.append(
                "#include <netinet/in.h>\n#include <linux/tcp.h>\n#include <sys/ioctl.h>\n#include <linux/sockios.h>\n");
        equal(TcpSockets.SOCK_STREAM, "SOCK_STREAM");
        equal(TcpSockets.SO_REUSEADDR, "SO_REUSEADDR");
        equal(TcpSockets.SO_KEEPALIVE, "SO_KEEPALIVE");
        equal(TcpSockets.SO_LINGER, "SO_LINGER");
        equal(TcpSockets.IPPROTO_IP, "IPPROTO_IP");
        equal(TcpSockets.IP_BIND_ADDRESS_NO_PORT, "IP_BIND_ADDRESS_NO_PORT");
        equal(TcpSockets.AF_INET6, "AF_INET6");
        equal(TcpSockets.IPPROTO_IPV6, "IPPROTO_IPV6");
        equal(TcpSockets.IPV6_V6ONLY, "IPV6_V6ONLY");
        equal(TcpSockets.IPPROTO_TCP, "IPPROTO_TCP");
        equal(TcpSockets.TCP_NODELAY, "TCP_NODELAY");
        equal(TcpSockets.TCP_KEEPIDLE, "TCP_KEEPIDLE");
        equal(TcpSockets.TCP_KEEPINTVL, "TCP_KEEPINTVL");
        equal(TcpSockets.TCP_KEEPCNT, "TCP_KEEPCNT");
        equal(TcpSockets.TCP_USER_TIMEOUT, "TCP_USER_TIMEOUT");
        equal(TcpSockets.SO_RCVLOWAT, "SO_RCVLOWAT");
        equal(TcpSockets.MSG_TRUNC, "MSG_TRUNC");
        equal(TcpSockets.MSG_MORE, "MSG_MORE");
        equal(TcpSockets.TCP_CORK, "TCP_CORK");
        equal(TcpSockets.SIOCINQ, "SIOCINQ");
        equal(TcpSockets.SIOCOUTQ, "SIOCOUTQ");
        equal(TcpSockets.SOCKADDR_SIZE, "sizeof(struct sockaddr_in6)");
        equal(TcpInfo.TCP_INFO, "TCP_INFO");
        equal(TcpInfo.STATE, "offsetof(struct tcp_info, tcpi_state)");
        source.append("#include <linux/bpf.h>\n"); // It has the states, and unlike netinet/tcp.h goes with linux/tcp.h.
        equal(TcpInfo.CLOSE_WAIT, "BPF_TCP_CLOSE_WAIT");
        equal(TcpInfo.RETRANSMITS, "offsetof(struct tcp_info, tcpi_retransmits)");
        equal(TcpInfo.PROBES, "offsetof(struct tcp_info, tcpi_probes)");
        equal(TcpInfo.UNACKED, "offsetof(struct tcp_info, tcpi_unacked)");
        equal(TcpInfo.LAST_DATA_RECV, "offsetof(struct tcp_info, tcpi_last_data_recv)");
        equal(TcpInfo.LAST_ACK_RECV, "offsetof(struct tcp_info, tcpi_last_ack_recv)");
        equal(TcpInfo.NOTSENT_BYTES, "offsetof(struct tcp_info, tcpi_notsent_bytes)");
    }

    private void netlink() throws IllegalAccessException {
        source.append("#include <linux/if.h>\n#include <linux/rtnetlink.h>\n");
        Map<String, String> renamed = Map.of(
                "HEADER_SIZE", "sizeof(struct nlmsghdr)",
                "IFINFOMSG_SIZE", "sizeof(struct ifinfomsg)",
                "IFADDRMSG_SIZE", "sizeof(struct ifaddrmsg)",
                "RTMSG_SIZE", "sizeof(struct rtmsg)",
                "RTNEXTHOP_SIZE", "sizeof(struct rtnexthop)",
                "ATTRIBUTE_TYPE_MASK", "NLA_TYPE_MASK & 0xffff",
                "IFF_UP_RUNNING", "IFF_UP | IFF_RUNNING");
        for (Class<?> owner : List.of(Netlink.class, Rtnetlink.class)) {
            for (Field field : owner.getDeclaredFields()) {
                if (!Modifier.isPrivate(field.getModifiers())) {
                    equal(field.getInt(null), renamed.getOrDefault(field.getName(), field.getName()));
                }
            }
        }
        Map.of(
                        "nlmsghdr, nlmsg_flags", 6,
                        "ifinfomsg, ifi_index", 4,
                        "ifinfomsg, ifi_flags", 8,
                        "ifaddrmsg, ifa_flags", 2,
                        "ifaddrmsg, ifa_index", 4,
                        "rtmsg, rtm_src_len", 2,
                        "rtmsg, rtm_table", 4,
                        "rtmsg, rtm_type", 7,
                        "rtnexthop, rtnh_ifindex", 4,
                        "rtvia, rtvia_addr", 2)
                .forEach((member, offset) -> equal(offset, "offsetof(struct " + member + ")"));
    }

    private void equal(long ours, String theirs) {
        source.append("_Static_assert((" + theirs + ") == " + ours + ", \"" + theirs + "\");\n");
    }
}
