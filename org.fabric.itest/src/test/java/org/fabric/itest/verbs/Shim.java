package org.fabric.itest.verbs;

import java.nio.file.Path;
import org.fabric.itest.support.Guest;
import org.fabric.util.verbs.RdmaCore;

/** The controls of {@code rigs/roce/fault-shim.c}, which explains them. Public only because JNR-FFI implements it. */
public interface Shim {
    // Of enum ibv_wc_opcode.
    int SEND = 0;
    int WRITE = 1;
    int RECEIVE = 128;

    // Of enum ibv_wc_status.
    int LOCAL_PROTECTION_ERROR = 4;
    int RETRIES_EXCEEDED = 12;

    static Path library() {
        return Guest.program("fault-shim");
    }

    /** Returns the shim of a JVM that has it preloaded. */
    static Shim load() {
        return RdmaCore.load(Shim.class, library().toString(), "rigs/roce");
    }

    void shim_reset();

    void shim_limit_inline(int bytes);

    int shim_inline_taken();

    void shim_hide_windows();

    void shim_set_port(boolean active, int lid);

    void shim_fail_next(int opcode, int status);

    long shim_offered_address();

    long shim_offered_key();

    void shim_raise(int event);

    void shim_raise_for_pair(int event, int number);
}
