module org.fabric.cuda {
    requires org.fabric.util;
    requires org.slf4j;

    provides org.fabric.api.DeviceRuntime with org.fabric.cuda.CudaRuntime;
}
