/**
 * What every provider must do, written against the API alone. Start at
 * {@link org.fabric.itest.conformance.Conformance}; docs/testing.md is the guide.
 */
package org.fabric.itest.conformance;
