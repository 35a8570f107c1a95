package org.fabric.cuda;

/**
 * The functions that we bind, with their prototypes, which a test has a C compiler compare with {@code cuda.h}. Each
 * returns a {@code CUresult}. Where there is a {@code _v2}, the header's plain name is a macro for it.
 */
enum DriverCall {
    INIT("cuInit(unsigned)"),
    GET_ERROR_NAME("cuGetErrorName(CUresult, const char**)"),
    DEVICE_GET_COUNT("cuDeviceGetCount(int*)"),
    DEVICE_GET("cuDeviceGet(CUdevice*, int)"),
    DEVICE_GET_UUID("cuDeviceGetUuid_v2(CUuuid*, CUdevice)"),
    DEVICE_GET_ATTRIBUTE("cuDeviceGetAttribute(int*, CUdevice_attribute, CUdevice)"),

    PRIMARY_CTX_RETAIN("cuDevicePrimaryCtxRetain(CUcontext*, CUdevice)"),
    CTX_PUSH_CURRENT("cuCtxPushCurrent_v2(CUcontext)"),
    CTX_POP_CURRENT("cuCtxPopCurrent_v2(CUcontext*)"),
    CTX_GET_FLAGS("cuCtxGetFlags(unsigned*)"),
    CTX_SET_FLAGS("cuCtxSetFlags(unsigned)"),

    MEM_ALLOC("cuMemAlloc_v2(CUdeviceptr*, size_t)"),
    MEM_FREE("cuMemFree_v2(CUdeviceptr)"),
    MEM_HOST_REGISTER("cuMemHostRegister_v2(void*, size_t, unsigned)"),
    MEM_HOST_UNREGISTER("cuMemHostUnregister(void*)"),
    MEM_GET_ADDRESS_RANGE("cuMemGetAddressRange_v2(CUdeviceptr*, size_t*, CUdeviceptr)"),
    POINTER_GET_ATTRIBUTES("cuPointerGetAttributes(unsigned, CUpointer_attribute*, void**, CUdeviceptr)"),
    POINTER_SET_ATTRIBUTE("cuPointerSetAttribute(const void*, CUpointer_attribute, CUdeviceptr)"),

    EXCHANGE_CAPTURE_MODE("cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*)"),
    STREAM_CREATE("cuStreamCreateWithPriority(CUstream*, unsigned, int)"),
    STREAM_DESTROY("cuStreamDestroy_v2(CUstream)"),
    STREAM_QUERY("cuStreamQuery(CUstream)"),
    STREAM_SYNCHRONIZE("cuStreamSynchronize(CUstream)"),
    COPY_TO_DEVICE("cuMemcpyHtoDAsync_v2(CUdeviceptr, const void*, size_t, CUstream)"),
    COPY_TO_HOST("cuMemcpyDtoHAsync_v2(void*, CUdeviceptr, size_t, CUstream)"),
    COPY_ON_DEVICE("cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, size_t, CUstream)"),
    MEMSET("cuMemsetD8Async(CUdeviceptr, unsigned char, size_t, CUstream)"),

    IPC_GET_MEM_HANDLE("cuIpcGetMemHandle(CUipcMemHandle*, CUdeviceptr)"),
    IPC_OPEN_MEM_HANDLE("cuIpcOpenMemHandle_v2(CUdeviceptr*, CUipcMemHandle, unsigned)"),
    IPC_CLOSE_MEM_HANDLE("cuIpcCloseMemHandle(CUdeviceptr)"),
    MEM_GET_HANDLE_FOR_RANGE(
            "cuMemGetHandleForAddressRange(void*, CUdeviceptr, size_t, CUmemRangeHandleType, unsigned long long)");

    final String prototype;
    final String symbol;
    final int parameterCount;

    DriverCall(String prototype) {
        this.prototype = prototype;
        symbol = prototype.substring(0, prototype.indexOf('('));
        parameterCount = prototype.split(",", -1).length;
    }

    /** Returns whether the oldest driver that we support, that of CUDA 11.4, lacks it. */
    boolean isRecent() {
        return this == CTX_SET_FLAGS || this == MEM_GET_HANDLE_FOR_RANGE;
    }
}
