package org.fabric.cuda;

/** What {@code cuda.h} fixes, under its own names. A test has a C compiler check every number here. */
final class Abi {
    static final int CUDA_SUCCESS = 0;
    static final int CUDA_ERROR_INVALID_VALUE = 1;
    static final int CUDA_ERROR_OUT_OF_MEMORY = 2;
    static final int CUDA_ERROR_STUB_LIBRARY = 34;
    static final int CUDA_ERROR_INVALID_CONTEXT = 201;
    static final int CUDA_ERROR_NOT_READY = 600;
    static final int CUDA_ERROR_NOT_SUPPORTED = 801;

    static final int CU_CTX_MAP_HOST = 0x08;
    static final int CU_CTX_SYNC_MEMOPS = 0x80;
    static final int CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED = 124;
    static final int CU_IPC_HANDLE_SIZE = 64;
    static final int CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1;
    static final int CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE = 1;
    static final int CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD = 1;
    static final int CU_MEMHOSTREGISTER_PORTABLE = 1;
    static final int CU_MEMORYTYPE_DEVICE = 2;
    static final int CU_STREAM_CAPTURE_MODE_RELAXED = 2;
    static final int CU_STREAM_NON_BLOCKING = 1;

    static final int CU_POINTER_ATTRIBUTE_CONTEXT = 1;
    static final int CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;
    static final int CU_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6;
    static final int CU_POINTER_ATTRIBUTE_BUFFER_ID = 7;
    static final int CU_POINTER_ATTRIBUTE_IS_MANAGED = 8;
    static final int CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9;
    static final int CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE = 10;
    static final int CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11;
    static final int CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12;
    static final int CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE = 17;

    private Abi() {}
}
