/* deny CALL[,CALL] COMMAND ARG...: runs a command that gets EPERM from these system calls, as in a container. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Installs a filter, and proves that it holds. */
static int deny(unsigned call)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 &&
           syscall(call, 0, 0, 0, 0, 0, 0) == -1 && errno == EPERM;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: deny CALL[,CALL] COMMAND ARG...\n", stderr);
        return 2;
    }
    for (char *name = strtok(argv[1], ","); name; name = strtok(NULL, ",")) {
        unsigned call = !strcmp(name, "process_vm_readv") ? SYS_process_vm_readv
                        : !strcmp(name, "membarrier")     ? SYS_membarrier
                        : !strcmp(name, "memfd_create")   ? SYS_memfd_create
                        : !strcmp(name, "getrandom")      ? SYS_getrandom
                                                          : 0;
        if (!call || !deny(call)) {
            fprintf(stderr, "deny: cannot deny %s\n", name);
            return 1;
        }
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
