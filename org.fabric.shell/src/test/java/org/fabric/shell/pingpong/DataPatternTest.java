package org.fabric.shell.pingpong;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import org.fabric.api.Buffer;
import org.junit.jupiter.api.Test;

class DataPatternTest {
    private final byte[] bytes = new byte[50_000];

    /** Has only the bulk get and put. */
    private final Buffer buffer = (Buffer) Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {Buffer.class}, (self, method, arguments) -> {
                ByteBuffer view = ByteBuffer.wrap(bytes).position(Math.toIntExact((long) arguments[0]));
                return method.getName().equals("put")
                        ? view.put((byte[]) arguments[1], (int) arguments[2], (int) arguments[3])
                        : view.get((byte[]) arguments[1], (int) arguments[2], (int) arguments[3]);
            });

    @Test
    void eachMessageStartsSevenLettersOnWhateverItsSize() {
        DataPattern pattern = new DataPattern();
        pattern.fill(buffer, 64);
        assertThat(new String(bytes, 0, 65, US_ASCII))
                .isEqualTo("0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ01\0");
        pattern.fill(buffer, 0);
        for (int k = 2; k < 70; k++) {
            pattern.fill(buffer, bytes.length);
            byte[] expected = new byte[bytes.length];
            for (int i = 0; i < expected.length; i++) {
                int place = (7 * k + i) % 62;
                expected[i] = (byte) (place < 10 ? '0' + place : place < 36 ? 'a' + place - 10 : 'A' + place - 36);
            }
            assertThat(bytes).isEqualTo(expected);
        }
    }

    @Test
    void checkNamesTheFirstWrongByte() {
        DataPattern sender = new DataPattern();
        DataPattern receiver = new DataPattern();
        sender.fill(buffer, bytes.length);
        receiver.check(buffer, bytes.length);
        sender.fill(buffer, bytes.length);
        bytes[49_999] = -1;
        assertThatThrownBy(() -> receiver.check(buffer, bytes.length))
                .hasMessageContaining("byte 49999 of 50000 in message 2 is 0xff");
    }
}
