/** What an endpoint knows of the endpoints that it talks with, and the transports that lead to them. */
@NullMarked
package org.fabric.util.endpoint.source;

import org.jspecify.annotations.NullMarked;
