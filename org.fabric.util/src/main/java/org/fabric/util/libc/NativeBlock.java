package org.fabric.util.libc;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A little native memory for the structures of system calls. It lives as long as this object is reachable. */
final class NativeBlock {
    final ByteBuffer bytes;
    final long address;

    NativeBlock(int size) {
        bytes = ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder());
        address = Pages.addressOf(bytes);
    }
}
