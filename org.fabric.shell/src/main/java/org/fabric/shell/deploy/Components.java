package org.fabric.shell.deploy;

import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.osgi.framework.Bundle;
import org.osgi.service.component.runtime.ServiceComponentRuntime;
import org.osgi.service.component.runtime.dto.ComponentConfigurationDTO;
import org.osgi.service.component.runtime.dto.ComponentDescriptionDTO;
import org.osgi.service.component.runtime.dto.UnsatisfiedReferenceDTO;

/** Asks Declarative Services about components, which may be idle although their bundle has started. */
final class Components {
    private final ServiceComponentRuntime runtime;
    private final Warnings warnings;

    Components(ServiceComponentRuntime runtime, Warnings warnings) {
        this.runtime = runtime;
        this.warnings = warnings;
    }

    Set<String> configurationPids() {
        Set<String> pids = new HashSet<>();
        runtime.getComponentDescriptionDTOs().forEach(component -> pids.addAll(List.of(component.configurationPid)));
        return pids;
    }

    /** Warns of each component of a bundle that has failed, or waits for something. */
    void warnOfIdle(Bundle bundle) {
        if (bundle.getState() != Bundle.ACTIVE) {
            return;
        }
        String file = bundle.getLocation();
        Collection<ComponentDescriptionDTO> components = runtime.getComponentDescriptionDTOs(bundle);
        if (components.isEmpty() && bundle.getHeaders("").get("Service-Component") != null) {
            warnings.warn(file, "its Service-Component header leads to no valid component");
        }
        for (ComponentDescriptionDTO component : components) {
            String subject = "the component " + component.name;
            Collection<ComponentConfigurationDTO> instances = runtime.getComponentConfigurationDTOs(component);
            if (instances.isEmpty() && component.configurationPolicy.equals("require")) {
                warnings.warn(
                        file, subject + " waits for " + String.join(".cfg, ", component.configurationPid) + ".cfg");
            }
            for (ComponentConfigurationDTO instance : instances) {
                if (instance.state == ComponentConfigurationDTO.FAILED_ACTIVATION) {
                    warnings.warn(file, subject + " failed to activate: " + rootCause(instance.failure));
                } else if (instance.state == ComponentConfigurationDTO.UNSATISFIED_REFERENCE) {
                    warnings.warn(file, subject + " waits for " + missingServices(instance));
                }
            }
        }
    }

    /** The failure is a whole stack trace, which Declarative Services has printed already. */
    private static String rootCause(String failure) {
        String marker = "Caused by: ";
        int last = failure.lastIndexOf(marker);
        return failure.substring(last < 0 ? 0 : last + marker.length())
                .lines()
                .findFirst()
                .orElse("");
    }

    private static String missingServices(ComponentConfigurationDTO instance) {
        return Stream.of(instance.unsatisfiedReferences)
                .map(missing -> describe(instance.description, missing))
                .collect(Collectors.joining(", "));
    }

    private static String describe(ComponentDescriptionDTO component, UnsatisfiedReferenceDTO missing) {
        String service = Stream.of(component.references)
                .filter(reference -> reference.name.equals(missing.name))
                .map(reference -> reference.interfaceName)
                .findFirst()
                .orElse(missing.name);
        return missing.target == null ? service : service + " " + missing.target;
    }
}
