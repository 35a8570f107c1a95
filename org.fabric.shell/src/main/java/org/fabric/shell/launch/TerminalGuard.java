package org.fabric.shell.launch;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.Channel;
import java.util.Arrays;
import org.apache.felix.service.command.CommandSession;
import org.apache.felix.service.command.CommandSessionListener;
import org.slf4j.LoggerFactory;

/**
 * Keeps Ctrl-C from closing the terminal. Gogo stops a command by an interrupt, and gives commands the terminal as an
 * interruptible channel: one read or write after the interrupt closes it for the whole session. Gogo has no call that
 * sets a session's channels, hence the reflection.
 */
final class TerminalGuard implements CommandSessionListener {
    private boolean done;

    /** The first session to run anything is the console's; those that it opens share its channels. */
    @Override
    public synchronized void beforeExecute(CommandSession session, CharSequence command) {
        if (!done) {
            done = true;
            try {
                Field channels = session.getClass().getDeclaredField("channels");
                channels.setAccessible(true);
                Arrays.fill((Channel[]) channels.get(session), new LastingChannel(session));
            } catch (ReflectiveOperationException e) {
                LoggerFactory.getLogger(TerminalGuard.class).warn("Ctrl-C may close this terminal", e);
            }
        }
    }

    @Override
    public void afterExecute(CommandSession session, CharSequence command, Exception exception) {
        // Nothing to undo.
    }

    @Override
    public void afterExecute(CommandSession session, CharSequence command, Object result) {
        // Nothing to undo.
    }

    private static final class LastingChannel implements ByteChannel {
        private final CommandSession session;

        LastingChannel(CommandSession session) {
            this.session = session;
        }

        @Override
        public int read(ByteBuffer target) throws IOException {
            if (!target.hasRemaining()) {
                return 0;
            }
            int next = session.getKeyboard().read();
            if (next < 0) {
                return -1;
            }
            target.put((byte) next);
            return 1;
        }

        @Override
        public int write(ByteBuffer source) {
            byte[] bytes = new byte[source.remaining()];
            source.get(bytes);
            session.getConsole().write(bytes, 0, bytes.length);
            session.getConsole().flush();
            return bytes.length;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {
            // The terminal belongs to the shell.
        }
    }
}
