package org.fabric.cuda;

/** Asks for some attributes of a pointer. It is the memory for the call, so it serves one thread at a time. */
final class PointerQuery {
    private final Driver driver;
    private final int[] attributes;
    private final Slots names;
    private final Slots values;
    private final Slots pointersToValues;

    PointerQuery(Driver driver, int... attributes) {
        this.driver = driver;
        this.attributes = attributes.clone();
        names = new Slots(attributes.length);
        values = new Slots(attributes.length);
        pointersToValues = new Slots(attributes.length);
        for (int i = 0; i < attributes.length; i++) {
            names.setElement(i, attributes[i]);
            pointersToValues.set(i, values.address(i));
        }
    }

    /** Asks the driver, and returns whether the address is in device memory. It allocates nothing. */
    boolean findsDeviceMemory(long address) {
        // The values have from one to eight bytes, and the driver writes no more of a slot than that.
        for (int i = 0; i < attributes.length; i++) {
            values.set(i, 0);
        }
        DriverCall function = DriverCall.POINTER_GET_ATTRIBUTES;
        int result =
                driver.invoke(function, attributes.length, names.address(0), pointersToValues.address(0), address, 0);
        // Some drivers answer so for an address that they do not know, although the manual promises zeros.
        if (result == Abi.CUDA_ERROR_INVALID_VALUE || result == Abi.CUDA_ERROR_INVALID_CONTEXT) {
            return false;
        }
        driver.check(function, result);
        return get(Abi.CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == Abi.CU_MEMORYTYPE_DEVICE
                || get(Abi.CU_POINTER_ATTRIBUTE_IS_MANAGED) != 0;
    }

    /** Returns one of the last answers. */
    long get(int attribute) {
        int index = 0;
        while (attributes[index] != attribute) {
            index++;
        }
        return values.getLong(index);
    }
}
