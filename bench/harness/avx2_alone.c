/* Makes an x86-64 look like one with AVX2 alone, to whatever the process loads after this library.
 *
 * Most runtimes have no setting for that. So Linux is asked to fault on the CPUID instruction, and the handler answers
 * without AVX-512, VNNI and AMX. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { EXTENDED_FEATURES = 7 };
/* The bits of that leaf that announce AVX-512, GFNI and AMX. Its later subleaves have only newer features. */
static const unsigned WIDE_IN_EBX = 0xdc230000, WIDE_IN_ECX = 0x00005942, WIDE_IN_EDX = 0x03c0010c;
static const unsigned char CPUID[] = {0x0f, 0xa2};

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], CPUID, sizeof CPUID)) {
        signal(number, SIG_DFL);
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == EXTENDED_FEATURES && subleaf > 0) a = b = c = d = 0;
    if (leaf == EXTENDED_FEATURES) b &= ~WIDE_IN_EBX, c &= ~WIDE_IN_ECX, d &= ~WIDE_IN_EDX;
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += sizeof CPUID;
}

/* Returns 0, or -1 if this machine cannot fault on CPUID. */
int hide_wider_instructions(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    return allow_cpuid(0);
}
