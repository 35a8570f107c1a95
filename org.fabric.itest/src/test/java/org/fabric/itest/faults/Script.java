package org.fabric.itest.faults;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.Base64;
import org.fabric.itest.support.ChildJvm;

/** What a child does. It is serialized, so it can capture only plain values. */
@FunctionalInterface
public interface Script extends Serializable {
    void run() throws Exception;

    /** Starts a child that runs this script; the builder's main class must be {@link Runner}. */
    default ChildJvm start(ChildJvm.Builder builder) throws IOException, InterruptedException {
        return builder.arguments(encode()).start();
    }

    default String encode() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(this);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }

    static Script decode(String text) throws IOException, ClassNotFoundException {
        try (ObjectInputStream in = new ObjectInputStream(
                new ByteArrayInputStream(Base64.getDecoder().decode(text)))) {
            return (Script) in.readObject();
        }
    }

    /** The main class of a child. */
    final class Runner {
        private Runner() {}

        public static void main(String[] arguments) throws Exception {
            decode(arguments[0]).run();
        }
    }
}
