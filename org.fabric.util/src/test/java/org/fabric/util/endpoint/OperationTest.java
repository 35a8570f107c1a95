package org.fabric.util.endpoint;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import org.junit.jupiter.api.Test;

class OperationTest {
    @Test
    void eachFlagIsABitOfItsOwnBelowTheKind() throws IllegalAccessException {
        int taken = 0xff000000;
        for (Field field : Operation.class.getDeclaredFields()) {
            if (field.getModifiers() == (Modifier.STATIC | Modifier.FINAL)) {
                int flag = field.getInt(null);
                assertThat(Integer.bitCount(flag & ~taken)).as(field.getName()).isOne();
                taken |= flag;
            }
        }
        assertThat(taken & Operation.TAGGED).isNotZero();
    }
}
