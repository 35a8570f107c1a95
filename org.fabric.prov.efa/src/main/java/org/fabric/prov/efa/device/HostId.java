package org.fabric.prov.efa.device;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HexFormat;

/** An EC2 instance id, such as {@code i-0123456789abcdef0}, as the 64 bits that a handshake carries; 0 if unknown. */
final class HostId {
    private static final String PREFIX = "i-0";
    private static final int DIGITS = 16;

    private HostId() {}

    static long read(String file) {
        try (InputStream in = Files.newInputStream(Path.of(file))) {
            String text = new String(in.readNBytes(PREFIX.length() + DIGITS), StandardCharsets.US_ASCII);
            return text.matches(PREFIX + "\\p{XDigit}{" + DIGITS + "}")
                    ? HexFormat.fromHexDigitsToLong(text, PREFIX.length(), text.length())
                    : 0;
        } catch (IOException | InvalidPathException e) {
            return 0;
        }
    }

    /** Returns the words that follow an address in a message. */
    static String suffix(long id) {
        return id == 0 ? "" : " on host " + PREFIX + HexFormat.of().toHexDigits(id);
    }
}
