package org.fabric.shell.tool;

import java.util.List;

/** The service behind the commands, for a console that wants to know their options. */
public interface Toolbox {
    /** Returns a new tool for each command. */
    List<Tool> tools();
}
