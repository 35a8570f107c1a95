package org.fabric.itest.efa;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Field;
import java.util.Locale;
import java.util.Set;
import org.fabric.itest.support.Rig;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.WorkStatus;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Our constants and offsets against what a C compiler finds in rdma-core's headers. CPATH can name other ones. */
class LayoutIT {
    private static final String HEADERS = "#include <infiniband/verbs.h>\n#include <infiniband/efadv.h>\n";

    /** What the oldest headers that we build with, those of rdma-core 44, lack. Each is checked where it exists. */
    private static final Set<String> RECENT = Set.of(
            "EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE",
            "EFADV_DEVICE_ATTR_CAPS_UNSOLICITED_WRITE_RECV",
            "EFADV_QP_FLAGS_UNSOLICITED_WRITE_RECV",
            "EFADV_WC_EX_WITH_IS_UNSOLICITED",
            "offsetof(struct efadv_qp_init_attr, flags)",
            "offsetof(struct efadv_cq, wc_is_unsolicited)");

    private final StringBuilder source = new StringBuilder();

    @BeforeEach
    void requireHeaders() throws Exception {
        Rig.program("cc");
        Rig.require(complaints("").isEmpty(), "rdma-core's headers (libibverbs-dev)");
    }

    @Test
    void libibverbs() throws Exception {
        declaredIn("org.fabric.util.verbs.Abi");
        for (WorkStatus status : WorkStatus.values()) {
            holds(status.symbol(), "==", status.number());
        }
        holds("sizeof(union ibv_gid)", "==", Gid.SIZE);
        holds("sizeof(struct ibv_context) - offsetof(struct ibv_context, abi_compat)", "==", Long.BYTES);
        holds("offsetof(struct ibv_qp_ex, qp_base)", "==", 0);
        assertThat(complaints(source)).isEmpty();
    }

    @Test
    void libefa() throws Exception {
        declaredIn("org.fabric.prov.efa.device.Efadv");
        assertThat(complaints(source)).isEmpty();
    }

    @Test
    void wrongNumberIsNoticed() throws Exception {
        holds("offsetof(struct ibv_mr, lkey)", "==", 0);
        assertThat(complaints(source)).contains("lkey");
    }

    /** The class's fields are constants, and those of each nested type are the members of the structure of that name. */
    private void declaredIn(String className) throws Exception {
        Class<?> header = Class.forName(className);
        for (Field constant : header.getDeclaredFields()) {
            holds(constant.getName(), "==", value(constant));
        }
        for (Class<?> type : header.getDeclaredClasses()) {
            String struct = "struct "
                    + type.getSimpleName().replaceAll("(?<=.)(?=[A-Z])", "_").toLowerCase(Locale.ROOT);
            for (Field member : type.getDeclaredFields()) {
                member(struct, member.getName().toLowerCase(Locale.ROOT), value(member));
            }
            if (struct.contains("_attr")) {
                holds("sizeof(" + struct + ")", "<=", Native.STRUCT_ROOM);
            }
        }
    }

    private void member(String struct, String name, int value) throws Exception {
        if (name.equals("size")) {
            holds("sizeof(" + struct + ")", struct.contains("efadv") ? ">=" : "==", value);
        } else if (struct.equals("struct verbs_context")) {
            holds("offsetof(" + struct + ", context) - offsetof(" + struct + ", " + name + ")", "==", -value);
        } else {
            holds("offsetof(" + struct + ", " + name + ")", "==", value);
        }
    }

    private void holds(String theirs, String relation, int ours) throws Exception {
        if (!RECENT.contains(theirs)
                || complaints("long known = " + theirs + ";").isEmpty()) {
            String claim = "(" + theirs + ") " + relation + " " + ours;
            source.append("_Static_assert(" + claim + ", \"" + claim + "\");\n");
        }
    }

    private static int value(Field field) throws IllegalAccessException {
        field.setAccessible(true);
        return field.getInt(null);
    }

    /** Returns what the compiler says if it fails. */
    private static String complaints(CharSequence code) throws IOException, InterruptedException {
        Process compiler = new ProcessBuilder("cc", "-fsyntax-only", "-xc", "-")
                .redirectErrorStream(true)
                .start();
        try (OutputStream input = compiler.getOutputStream()) {
            input.write((HEADERS + code).getBytes(UTF_8));
        }
        String output = new String(compiler.getInputStream().readAllBytes(), UTF_8);
        return compiler.waitFor() == 0 ? "" : "failed: " + output;
    }
}
