/* A QEMU 7.2 user-mode plugin: how often each basic block ran, and its misses in the data caches.
 *
 * The program marks the start and the end of a run by calling getppid. For each run the plugin writes to its argument,
 * out=FILE, a line for each block (runs, L1 misses, L2 misses, code in hex, symbol) and then an empty line. It follows
 * one thread at a time. Compile it with L1_WAYS, L2_SETS and WHOLE, which if 1 makes the whole program one run. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Distributions do not ship qemu-plugin.h, so the part of it that is needed is declared here. */
typedef uint64_t plugin_id;
enum { NO_REGISTERS = 0, INLINE_ADD = 0, READS_AND_WRITES = 3 };
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, void *));
typedef void on_syscall(plugin_id, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                        uint64_t, uint64_t);
void qemu_plugin_register_vcpu_syscall_cb(plugin_id, on_syscall *);
void qemu_plugin_register_vcpu_tb_exec_inline(void *, int, void *, uint64_t);
void qemu_plugin_register_vcpu_mem_cb(void *, void (*)(unsigned, uint32_t, uint64_t, void *), int, int, void *);
void qemu_plugin_register_atexit_cb(plugin_id, void (*)(plugin_id, void *), void *);
size_t qemu_plugin_tb_n_insns(const void *);
void *qemu_plugin_tb_get_insn(const void *, size_t);
const void *qemu_plugin_insn_data(const void *);
const char *qemu_plugin_insn_symbol(const void *);
int qemu_plugin_version = 1;

enum { LINE_BITS = 6, L1_SETS = 256, L2_WAYS = 16 };
enum { GETPPID_ON_AARCH64 = 173 };

struct block {
    struct block *next;
    const char *symbol;
    uint64_t runs, l1_misses, l2_misses;
    size_t length;
    uint8_t code[][4];
};

static struct block *blocks;
static FILE *log_file;
static bool in_run;
static uint64_t l1[L1_SETS][L1_WAYS], l2[L2_SETS][L2_WAYS];

/* A set is kept with its most recently used line first. */
static bool hit(uint64_t *set, int ways, uint64_t line) {
    int way = 0;
    while (way < ways - 1 && set[way] != line) way++;
    bool found = set[way] == line;
    for (; way > 0; way--) set[way] = set[way - 1];
    set[0] = line;
    return found;
}

static void touch(unsigned cpu, uint32_t info, uint64_t address, void *data) {
    struct block *block = data;
    uint64_t line = address >> LINE_BITS;
    if (hit(l1[line % L1_SETS], L1_WAYS, line)) return;
    block->l1_misses++;
    block->l2_misses += !hit(l2[line % L2_SETS], L2_WAYS, line);
}

static void translate(plugin_id id, void *translated) {
    size_t length = qemu_plugin_tb_n_insns(translated);
    struct block *block = calloc(1, sizeof *block + length * sizeof *block->code);
    for (size_t i = 0; i < length; i++) {
        void *instruction = qemu_plugin_tb_get_insn(translated, i);
        memcpy(block->code[i], qemu_plugin_insn_data(instruction), sizeof *block->code);
        qemu_plugin_register_vcpu_mem_cb(instruction, touch, NO_REGISTERS, READS_AND_WRITES, block);
    }
    block->symbol = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(translated, 0));
    block->length = length;
    block->next = blocks;
    blocks = block;
    qemu_plugin_register_vcpu_tb_exec_inline(translated, INLINE_ADD, &block->runs, 1);
}

static void report(plugin_id id, void *log) {
    for (struct block *block = blocks; block; block = block->next) {
        if (!block->runs) continue;
        fprintf(log, "%" PRIu64 " %" PRIu64 " %" PRIu64 " ", block->runs, block->l1_misses, block->l2_misses);
        for (size_t i = 0; i < block->length; i++) {
            uint8_t *bytes = block->code[i];
            fprintf(log, "%02x%02x%02x%02x", bytes[0], bytes[1], bytes[2], bytes[3]);
        }
        fprintf(log, " %s\n", block->symbol ? block->symbol : "?");
    }
    fputc('\n', log);
    fflush(log);
}

static void mark(plugin_id id, unsigned cpu, int64_t call, uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4,
                 uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8) {
    if (call != GETPPID_ON_AARCH64) return;
    if (in_run) report(id, log_file);
    in_run = !in_run;
    for (struct block *block = blocks; block; block = block->next) {
        block->runs = block->l1_misses = block->l2_misses = 0;
    }
}

int qemu_plugin_install(plugin_id id, const void *info, int argc, char **argv) {
    log_file = fopen(strchr(argv[0], '=') + 1, "w");
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
    if (WHOLE) qemu_plugin_register_atexit_cb(id, report, log_file);
    else qemu_plugin_register_vcpu_syscall_cb(id, mark);
    return !log_file;
}
