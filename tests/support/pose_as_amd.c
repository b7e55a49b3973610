/* Preloaded, this makes CPUID name an AMD processor, whose features are those of the real one.
 * Build   -shared -fPIC -DSIGNATURE (family, model and stepping, as CPUID's leaf 1 has them).
 * A process exits with 77 at once where Linux cannot trap the instruction. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <dlfcn.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

typedef int Sigaction(int, const struct sigaction *, struct sigaction *);

static Sigaction *real_sigaction(void) { return (Sigaction *)dlsym(RTLD_NEXT, "sigaction"); }

/* Python and LLVM would put their own handlers in the place of ours. */
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return real_sigaction()(number, number == SIGSEGV ? 0 : action, old);
}

static void answer_cpuid(int number, siginfo_t *cause, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (cause->si_code != SI_KERNEL || *(unsigned short *)registers[REG_RIP] != 0xA20F) {
        real_sigaction()(number, &(struct sigaction){.sa_handler = SIG_DFL}, 0);
        return;
    }
    unsigned leaf = registers[REG_RAX], a, b, c, d;
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
    __cpuid_count(leaf, registers[REG_RCX], a, b, c, d);
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
    if (leaf == 0) b = signature_AMD_ebx, c = signature_AMD_ecx, d = signature_AMD_edx;
    if (leaf == 1) a = SIGNATURE;
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void trap_cpuid(void) {
    const struct sigaction action = {.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO};
    real_sigaction()(SIGSEGV, &action, 0);
    if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0)) _exit(77);
}
