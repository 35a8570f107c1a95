package org.fabric.itest.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Field;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.util.verbs.RdmaCore;

/** Claims about rdma-core's headers, which a C compiler checks. */
public final class Layout {
    private final String includes;
    private final Set<String> recent;
    private final StringBuilder source = new StringBuilder();

    /** Requires the headers. What is {@code recent} is checked only where they have it. */
    public Layout(String debianPackage, Set<String> recent, String... headers) throws Exception {
        this.recent = recent;
        includes =
                Stream.of(headers).map(header -> "#include <" + header + ">\n").collect(Collectors.joining());
        Rig.program("cc");
        Rig.require(complaints("").isEmpty(), "rdma-core's headers (" + debianPackage + ")");
    }

    /** Returns what the compiler objects to, or empty text if all claims hold. */
    public String complaints() throws IOException, InterruptedException {
        return complaints(source);
    }

    /**
     * The class's numbers are constants, and those of each nested interface are the members of the structure of that
     * name.
     */
    public void declaredIn(String className) throws Exception {
        Class<?> header = Class.forName(className);
        for (Field constant : header.getDeclaredFields()) {
            if (constant.getType() == int.class) {
                holds(constant.getName(), "==", value(constant));
            }
        }
        for (Class<?> type : Stream.of(header.getDeclaredClasses())
                .filter(Class::isInterface)
                .toList()) {
            String struct = "struct "
                    + type.getSimpleName().replaceAll("(?<=.)(?=[A-Z])", "_").toLowerCase(Locale.ROOT);
            for (Field member : type.getDeclaredFields()) {
                member(struct, member.getName().toLowerCase(Locale.ROOT), value(member));
            }
            if (struct.contains("_attr")) {
                holds("sizeof(" + struct + ")", "<=", RdmaCore.STRUCT_ROOM);
            }
        }
    }

    private void member(String struct, String name, int value) throws Exception {
        if (name.equals("size")) {
            holds("sizeof(" + struct + ")", struct.contains("efadv") ? ">=" : "==", value);
        } else if (struct.equals("struct verbs_context")) {
            holds("offsetof(" + struct + ", context) - offsetof(" + struct + ", " + name + ")", "==", -value);
        } else {
            holds("offsetof(" + struct + ", " + path(struct, name) + ")", "==", value);
        }
    }

    public void holds(String theirs, String relation, int ours) throws Exception {
        if (!recent.contains(theirs)
                || complaints("long known = " + theirs + ";").isEmpty()) {
            String claim = "(" + theirs + ") " + relation + " " + ours;
            source.append("_Static_assert(" + claim + ", \"" + claim + "\");\n");
        }
    }

    /** Some members lie in structures that have no name of their own. */
    private static String path(String struct, String name) {
        return switch (struct) {
            case "struct ibv_send_wr" ->
                name.replaceFirst("^wr_(rdma|atomic|ud)_", "wr.$1.").replaceFirst("^bind_mw_", "bind_mw.");
            case "struct rdma_cm_id" -> name.replaceFirst("^route_addr_", "route.addr.");
            default -> name;
        };
    }

    private static int value(Field field) throws IllegalAccessException {
        field.setAccessible(true);
        return field.getInt(null);
    }

    /** Returns what the compiler says if it fails. */
    private String complaints(CharSequence code) throws IOException, InterruptedException {
        Process compiler = new ProcessBuilder("cc", "-fsyntax-only", "-xc", "-")
                .redirectErrorStream(true)
                .start();
        try (OutputStream input = compiler.getOutputStream()) {
            input.write((includes + code).getBytes(UTF_8));
        }
        String output = new String(compiler.getInputStream().readAllBytes(), UTF_8);
        return compiler.waitFor() == 0 ? "" : "failed: " + output;
    }
}
