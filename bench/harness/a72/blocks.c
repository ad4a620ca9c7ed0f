/* A QEMU 7.2 user-mode plugin: how often each basic block ran, and its misses in a Raspberry Pi 4's data caches.
 *
 * It takes one argument, out=FILE, and writes a line for each block: runs, L1 misses, L2 misses, code in hex, symbol.
 * It follows one thread at a time. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Distributions do not ship qemu-plugin.h, so the part of it that is needed is declared here. */
typedef uint64_t plugin_id;
enum { NO_REGISTERS = 0, INLINE_ADD = 0, READS_AND_WRITES = 3 };
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, void *));
void qemu_plugin_register_atexit_cb(plugin_id, void (*)(plugin_id, void *), void *);
void qemu_plugin_register_vcpu_tb_exec_inline(void *, int, void *, uint64_t);
void qemu_plugin_register_vcpu_mem_cb(void *, void (*)(unsigned, uint32_t, uint64_t, void *), int, int, void *);
size_t qemu_plugin_tb_n_insns(const void *);
void *qemu_plugin_tb_get_insn(const void *, size_t);
const void *qemu_plugin_insn_data(const void *);
const char *qemu_plugin_insn_symbol(const void *);
int qemu_plugin_version = 1;

/* 32 KiB and 1 MiB, in lines of 64 bytes. */
enum { LINE_BITS = 6, L1_SETS = 256, L1_WAYS = 2, L2_SETS = 1024, L2_WAYS = 16 };

struct block {
    struct block *next;
    const char *symbol;
    uint64_t runs, l1_misses, l2_misses;
    size_t length;
    uint8_t code[][4];
};

static struct block *blocks;
static char *log_path;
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

static void report(plugin_id id, void *data) {
    FILE *log = fopen(log_path, "w");
    for (struct block *block = blocks; block; block = block->next) {
        fprintf(log, "%" PRIu64 " %" PRIu64 " %" PRIu64 " ", block->runs, block->l1_misses, block->l2_misses);
        for (size_t i = 0; i < block->length; i++) {
            uint8_t *bytes = block->code[i];
            fprintf(log, "%02x%02x%02x%02x", bytes[0], bytes[1], bytes[2], bytes[3]);
        }
        fprintf(log, " %s\n", block->symbol ? block->symbol : "?");
    }
    fclose(log);
}

int qemu_plugin_install(plugin_id id, const void *info, int argc, char **argv) {
    log_path = strdup(strchr(argv[0], '=') + 1);
    qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
    qemu_plugin_register_atexit_cb(id, report, NULL);
    return 0;
}
