package org.fabric.shell.info;

import java.io.PrintStream;
import org.fabric.api.ErrorCode;
import org.fabric.shell.libc.Libc;
import org.fabric.shell.tool.Tool;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code fi_strerror}. Scripts compare its output, so the texts are those that libfabric's tool prints. */
@Command(name = "fi_strerror", description = "Prints the text of an error number.")
public final class StrerrorTool extends Tool {
    @Parameters(paramLabel = "NUMBER", description = "Decimal, octal (013) or hexadecimal (0xb). Its sign is ignored.")
    String number = "";

    @Override
    protected int run(PrintStream out, PrintStream err) {
        int code;
        try {
            code = Math.absExact(Integer.decode(number));
        } catch (NumberFormatException | ArithmeticException e) {
            err.println("fi_strerror: '" + number + "' is not a decimal, octal or hexadecimal number of 32 bits");
            return FAILURE;
        }
        out.println(code < ErrorCode.OTHER.code() ? Libc.INSTANCE.strerror(code) : text(ErrorCode.of(code)));
        return 0;
    }

    private static String text(ErrorCode code) {
        return switch (code) {
            case TOO_SMALL -> "Provided buffer is too small";
            case BAD_STATE -> "Operation not permitted in current state";
            case ERROR_AVAILABLE -> "Error available";
            case BAD_FLAGS -> "Flags not supported";
            case NO_EVENT_QUEUE -> "Missing or unavailable event queue";
            case WRONG_DOMAIN -> "Invalid resource domain";
            case NO_COMPLETION_QUEUE -> "Missing or unavailable completion queue";
            case CHECKSUM -> "CRC error";
            case TRUNCATED -> "Truncation error";
            case NO_KEY -> "Required key not available";
            case NO_ADDRESS_VECTOR -> "Missing or unavailable address vector";
            case OVERRUN -> "Queue has been overrun";
            case RECEIVER_NOT_READY -> "Receiver not ready, no receive buffers available";
            case NO_REGISTRATIONS -> "Memory registration limit exceeded";
            case FIREWALLED -> "Host unreachable due to firewall";
            default -> "Unspecified error";
        };
    }
}
