module org.fabric.prov.shm {
    requires org.fabric.util;
    requires org.slf4j;

    provides org.fabric.api.FabricProvider with org.fabric.prov.shm.ShmProvider;
}
