/**
 * Connected endpoints. As in libfabric's provider, an operation is one work request and has no header, and the
 * application's receives are the device's.
 */
@NullMarked
package org.fabric.prov.verbs.msg;

import org.jspecify.annotations.NullMarked;
