package org.fabric.util.compatibility;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.lang.model.element.Element;
import javax.lang.model.element.ElementKind;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.Parameterizable;
import javax.lang.model.element.TypeElement;
import javax.lang.model.element.VariableElement;
import javax.lang.model.type.TypeMirror;

/** Writes types and members as the API's listing has them: the name first, and the same on every JDK. */
final class Signatures {
    private Signatures() {}

    static String ofType(TypeElement type) {
        return type.getKind().name().toLowerCase(Locale.ROOT) + typeParameters(type);
    }

    static String ofComponents(TypeElement type) {
        return "components"
                + list(
                        " ",
                        type.getRecordComponents(),
                        component -> component.getSimpleName().toString(),
                        "");
    }

    static String ofMember(Element member) {
        String signature =
                member instanceof ExecutableElement method ? ofMethod(method) : ofField((VariableElement) member);
        return member.getModifiers().contains(Modifier.STATIC) ? "static " + signature : signature;
    }

    /** Leaves out type annotations, which only later JDKs read from a class file. */
    static String of(TypeMirror type) {
        return type.toString()
                .replaceAll("@[\\w.]+ ", "")
                .replace(" [", "[")
                .replace("...", "[]")
                .replaceAll("java\\.lang\\.(?=[A-Z])", "");
    }

    /** The value of a constant is compiled into the programs that use it. */
    private static String ofField(VariableElement field) {
        Object value = field.getConstantValue();
        return field.getSimpleName() + " " + of(field.asType()) + (value == null ? "" : " = " + value);
    }

    private static String ofMethod(ExecutableElement method) {
        boolean constructor = method.getKind() == ElementKind.CONSTRUCTOR;
        String parameters = method.getParameters().stream()
                .map(parameter -> of(parameter.asType()))
                .collect(joining(", "));
        return (constructor ? "new" : method.getSimpleName())
                + typeParameters(method)
                + "(" + (method.isVarArgs() ? parameters.replaceFirst("\\[]$", "...") : parameters) + ")"
                + (constructor ? "" : " " + of(method.getReturnType()))
                + list(" throws ", method.getThrownTypes(), Signatures::of, "");
    }

    private static String typeParameters(Parameterizable generic) {
        return list(
                "<",
                generic.getTypeParameters(),
                parameter -> Stream.concat(
                                Stream.of(parameter.toString()),
                                parameter.getBounds().stream()
                                        .map(Signatures::of)
                                        .filter(bound -> !bound.equals("Object")))
                        .collect(joining(" & "))
                        .replaceFirst("&", "extends"),
                ">");
    }

    private static <T> String list(String prefix, List<T> items, Function<T, String> format, String suffix) {
        return items.isEmpty() ? "" : items.stream().map(format).collect(joining(", ", prefix, suffix));
    }
}
