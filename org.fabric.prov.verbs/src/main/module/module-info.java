// Open, because the classes that JNR-FFI generates are in no module.
open module org.fabric.prov.verbs {
    requires org.fabric.util;
    requires org.slf4j;

    provides org.fabric.api.FabricProvider with org.fabric.prov.verbs.VerbsProvider;
}
