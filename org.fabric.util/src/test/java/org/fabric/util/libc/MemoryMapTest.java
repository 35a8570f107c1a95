package org.fabric.util.libc;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.StringReader;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryMapTest {
    private static final String MAPS = """
            00010000-00020000 rw-p 00000000 00:00 0                          [heap]
            00020000-00030000 rw-p 00000000 00:00 0\s
            00040000-00050000 rw-p 00000000 00:00 0\s
            00050000-00060000 rw-p 00000000 103:02 77                        /data/a b-c 00:00 0
            00060000-00070000 rw-s 00000000 00:01 1025                       /dev/zero (deleted)
            00070000-00080000 rw-p 00000000 00:10 9                          /anon_hugepage (deleted)
            00080000-00090000 rw-p 00000000 00:00 0\s
            000a0000-000b0000 r--p 00000000 00:00 0\s
            ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0          [vsyscall]
            """;

    @ParameterizedTest
    @CsvSource({
        "0x10000, 0x20000, true",
        "0x1ffff, 0x30000, true",
        "0x80010, 0x80020, true",
        "0x0ffff, 0x10001, false",
        "0x20000, 0x40001, false",
        "0x40000, 0x50001, false",
        "0x60000, 0x60001, false",
        "0xa0000, 0xa0001, false",
        "0x70000, 0x70001, false",
        "0x80000, 0x90001, false"
    })
    void everyPageOfARangeMustBeAnonymous(long start, long end, boolean expected) throws IOException {
        assertThat(isAnonymous(MAPS, start, end)).isEqualTo(expected);
    }

    @Test
    void itGivesUpAmongVeryManyMappings() throws IOException {
        String maps = IntStream.rangeClosed(0, MemoryMap.MAX_MAPPINGS)
                .mapToObj(i -> "%x000-%x000 rw-p 00000000 00:00 0 \n".formatted(i, i + 1))
                .collect(Collectors.joining());
        long limit = 0x1000L * MemoryMap.MAX_MAPPINGS;
        assertThat(isAnonymous(maps, limit - 1, limit)).isTrue();
        assertThat(isAnonymous(maps, limit, limit + 1)).isFalse();
    }

    @Test
    void theKernelAnswersAnInterruptedThreadToo() {
        long address = Pages.allocate(Pages.ALIGNMENT);
        Thread.currentThread().interrupt();
        try {
            assertThat(MemoryMap.isAnonymous(address, Pages.ALIGNMENT)).isTrue();
        } finally {
            Pages.unmap(address, Pages.ALIGNMENT);
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    private static boolean isAnonymous(String maps, long start, long end) throws IOException {
        return MemoryMap.isAnonymous(new BufferedReader(new StringReader(maps)), start, end);
    }
}
