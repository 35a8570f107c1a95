package org.fabric.util.compatibility;

import static javax.lang.model.element.Modifier.ABSTRACT;
import static javax.lang.model.element.Modifier.FINAL;
import static javax.lang.model.element.Modifier.PROTECTED;
import static javax.lang.model.element.Modifier.PUBLIC;
import static javax.lang.model.element.Modifier.SEALED;

import com.sun.source.util.JavacTask;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.lang.model.element.Element;
import javax.lang.model.element.ElementKind;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.type.TypeMirror;
import javax.lang.model.util.ElementFilter;
import javax.lang.model.util.Elements;
import javax.lang.model.util.Types;
import org.fabric.util.progress.Internal;

/**
 * The public types of some packages, as a program that is compiled against them sees them. It asks the compiler, since
 * reflection shows neither {@link Internal} nor which fields are constants.
 */
final class Api {
    private static final Pattern TYPE_NAME = Pattern.compile("\\b[a-z][\\w.]*\\.[A-Z]\\w*(\\.[A-Z]\\w*)*");

    private final Elements elements;
    private final Types types;
    private final List<String> packages;
    private final List<Declaration> promised = new ArrayList<>();
    private final List<Declaration> offered = new ArrayList<>();
    private final List<Declaration> abstractMethods = new ArrayList<>();

    Api(JavacTask compiler, List<String> packages) {
        this.elements = compiler.getElements();
        this.types = compiler.getTypes();
        this.packages = packages;
        packages.forEach(name -> addTypesIn(elements.getPackageElement(name)));
    }

    /** Returns what later releases must keep, in the order of the listing. */
    List<Declaration> promised() {
        return promised.stream()
                .distinct()
                .sorted(Comparator.comparing(Declaration::key))
                .toList();
    }

    /** Returns all that can keep an earlier promise, such as a method that has moved to an internal superclass. */
    List<Declaration> offered() {
        return offered;
    }

    /** Returns what a class must implement for each type, whether or not it has access to it. */
    List<Declaration> abstractMethods() {
        return abstractMethods;
    }

    private void addTypesIn(Element parent) {
        for (TypeElement type : ElementFilter.typesIn(parent.getEnclosedElements())) {
            if (isAccessible(type) && !isInternal(type)) {
                addType(type);
                addTypesIn(type);
            }
        }
    }

    private void addType(TypeElement type) {
        addFact(type, Signatures.ofType(type));
        // A record pattern names every component. A record that may grow says so by an internal constructor.
        if (type.getKind() == ElementKind.RECORD && hasUsableConstructor(type)) {
            addFact(type, Signatures.ofComponents(type));
        }
        if (isExtensible(type)) {
            addFact(type, Declaration.EXTENSIBLE);
        }
        supertypes(type.asType())
                .filter(supertype -> isAccessible(types.asElement(supertype)) && !isOfTheLanguage(supertype))
                .forEach(supertype -> addFact(type, "extends " + Signatures.of(supertype)));
        for (Element member : elements.getAllMembers(type)) {
            if (!(member instanceof TypeElement)) {
                addMember(type, member);
            }
        }
    }

    private void addFact(TypeElement type, String signature) {
        add(new Declaration(type.toString(), Set.of(), signature), true);
    }

    private void addMember(TypeElement type, Element member) {
        Declaration declaration =
                new Declaration(type.toString(), restrictions(type, member), Signatures.ofMember(member));
        boolean mustBeImplemented = declaration.is(ABSTRACT) && isExtensible(type);
        if (mustBeImplemented) {
            abstractMethods.add(declaration);
            promised.add(declaration);
        }
        if (isUsable(member)) {
            boolean reachable = !declaration.is(PROTECTED) || isExtensible(type);
            add(declaration, reachable && isOwn(type, member));
        }
    }

    private void add(Declaration declaration, boolean promise) {
        offered.add(declaration);
        if (promise && !namesInternalType(declaration.signature())) {
            promised.add(declaration);
        }
    }

    /** What a type inherits from a public supertype is listed there, and what is internal is not listed. */
    private boolean isOwn(TypeElement type, Element member) {
        Element declarer = member.getEnclosingElement();
        return declarer.equals(type) || (!isAccessible(declarer) && isInPackages(declarer) && !isInternal(declarer));
    }

    private boolean namesInternalType(String signature) {
        return TYPE_NAME
                .matcher(signature)
                .results()
                .map(name -> elements.getTypeElement(name.group()))
                .anyMatch(type -> type != null && isInternal(type));
    }

    private boolean isInternal(Element type) {
        return type instanceof TypeElement
                && (type.getAnnotation(Internal.class) != null
                        || type.getSimpleName().contentEquals(Internal.class.getSimpleName())
                        || isInternal(type.getEnclosingElement())
                        || (!isInPackages(type) && !type.toString().startsWith("java")));
    }

    private boolean isInPackages(Element element) {
        return packages.contains(elements.getPackageOf(element).toString());
    }

    private Stream<TypeMirror> supertypes(TypeMirror type) {
        return types.directSupertypes(type).stream()
                .flatMap(supertype -> Stream.concat(Stream.of(supertype), supertypes(supertype)));
    }

    /** Returns whether every class, enum or record has the supertype, so that it need not be listed. */
    private boolean isOfTheLanguage(TypeMirror supertype) {
        return Signatures.of(supertype).matches("Object|Record|Enum<.*|java.lang.constant.Constable");
    }

    /** Only a subclass can call the constructor of an abstract class, whatever its modifiers say. */
    private static Set<Modifier> restrictions(TypeElement type, Element member) {
        Set<Modifier> restrictions = EnumSet.copyOf(Declaration.RESTRICTIONS);
        restrictions.retainAll(member.getModifiers());
        if (member.getKind() == ElementKind.CONSTRUCTOR && type.getModifiers().contains(ABSTRACT)) {
            restrictions.add(PROTECTED);
        }
        return restrictions;
    }

    private static boolean isExtensible(TypeElement type) {
        return !type.getModifiers().contains(FINAL)
                && !type.getModifiers().contains(SEALED)
                && (type.getKind().isInterface() || hasUsableConstructor(type));
    }

    private static boolean hasUsableConstructor(TypeElement type) {
        return ElementFilter.constructorsIn(type.getEnclosedElements()).stream().anyMatch(Api::isUsable);
    }

    private static boolean isUsable(Element member) {
        return isAccessible(member) && member.getAnnotation(Internal.class) == null;
    }

    private static boolean isAccessible(Element element) {
        return element.getModifiers().contains(PUBLIC) || element.getModifiers().contains(PROTECTED);
    }
}
