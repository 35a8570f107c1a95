/** Real hosts: their interfaces, routes and names, and the ways in which the library is packaged and confined. */
package org.fabric.itest.hosts;
