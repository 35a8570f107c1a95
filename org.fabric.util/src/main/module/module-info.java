// Open, because the classes that JNR-FFI generates are in no module.
open module org.fabric.util {
    requires transitive org.fabric.api;
    requires java.management;
    requires org.jnrproject.ffi;
    requires org.slf4j;

    // JNR-FFI is an automatic module, so it cannot ask for these itself.
    requires org.objectweb.asm;
    requires org.objectweb.asm.util;

    exports org.fabric.util.address;
    exports org.fabric.util.domain;
    exports org.fabric.util.endpoint;
    exports org.fabric.util.hmem;
    exports org.fabric.util.inet;
    exports org.fabric.util.libc;
    exports org.fabric.util.lifecycle;
    exports org.fabric.util.match;
    exports org.fabric.util.memory;
    exports org.fabric.util.mesh;
    exports org.fabric.util.peer;
    exports org.fabric.util.progress;
    exports org.fabric.util.queue;
    exports org.fabric.util.settings;
    exports org.fabric.util.transfer;
    exports org.fabric.util.verbs;
}
