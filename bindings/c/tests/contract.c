// Holds the library to what its header promises. Usage: contract PLAN SAMPLES
// SAMPLES are signed 16-bit, at least two windows long, and familiar to the plan. This file is also valid C++.

#define _POSIX_C_SOURCE 200809L
#include <corehum.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define SUCCEEDS(call) EXPECT((call) == COREHUM_ERROR_NONE)
#define FAILS(call, result, words) EXPECT((call) == (result) && strstr(corehum_last_error(), words))
#define REFUSES(call, words) FAILS(call, COREHUM_ERROR_ARGUMENT, words)

enum { MOST_LABELS = 64 };

static const char *plan_path;
static corehum_plan *plan;
static size_t window;
static int16_t *counts;
static float *floats;
static float first_logits[MOST_LABELS];

static void expect(bool holds, const char *text, int line) {
    if (!holds) {
        fprintf(stderr, "contract.c:%d: not true: %s\nlast error: %s\n", line, text, corehum_last_error());
        exit(EXIT_FAILURE);
    }
}

// Puts the file one byte into its buffer if `misaligned`.
static char *read_file(const char *path, bool misaligned, size_t *size) {
    FILE *file = fopen(path, "rb");
    EXPECT(file && !fseek(file, 0, SEEK_END));
    *size = (size_t)ftell(file);
    rewind(file);
    char *buffer = (char *)malloc(*size + misaligned);
    EXPECT(buffer && fread(buffer + misaligned, 1, *size, file) == *size && !fclose(file));
    return buffer;
}

static bool is_first_window(const corehum_diagnosis *diagnosis) {
    size_t count;
    const float *logits = corehum_diagnosis_output(diagnosis, "logits", &count);
    return count == corehum_plan_label_count(plan) && !memcmp(logits, first_logits, count * sizeof *logits);
}

static const corehum_diagnosis *diagnose(corehum_session *session, const float *samples) {
    const corehum_diagnosis *diagnosis;
    SUCCEEDS(corehum_session_diagnose(session, samples, window, &diagnosis));
    return diagnosis;
}

static corehum_session *new_session(void) {
    corehum_session *session;
    SUCCEEDS(corehum_session_new(plan, &session));
    return session;
}

static void the_getters_agree_with_each_other(void) {
    corehum_session *session = new_session();
    const corehum_diagnosis *diagnosis = diagnose(session, floats);
    size_t count;
    const float *logits = corehum_diagnosis_output(diagnosis, "logits", &count);
    EXPECT(count == corehum_plan_label_count(plan) && count <= MOST_LABELS);
    memcpy(first_logits, logits, count * sizeof *logits);

    ptrdiff_t index = corehum_diagnosis_label_index(diagnosis);
    EXPECT(corehum_diagnosis_status(diagnosis) == COREHUM_STATUS_OK && index >= 0);
    EXPECT(!strcmp(corehum_diagnosis_label(diagnosis), corehum_plan_label(plan, (size_t)index)));
    EXPECT(corehum_diagnosis_confidence(diagnosis) == corehum_diagnosis_probabilities(diagnosis, &count)[index]);
    EXPECT(corehum_plan_session_bytes(plan) > corehum_plan_arena_bytes(plan) && corehum_plan_arena_bytes(plan) > 0);
    EXPECT(corehum_plan_stall_seconds(plan) > (double)window / corehum_plan_rate(plan));
    EXPECT(*corehum_plan_isa(plan) && *corehum_version());
    corehum_session_free(session);
}

static void a_bad_plan_is_named(void) {
    corehum_plan *other = plan;
    FAILS(corehum_plan_load("no such.plan", &other), COREHUM_ERROR_READ, "no such.plan");
    EXPECT(!other);
    FAILS(corehum_plan_from_bytes("RIFF", 4, &other), COREHUM_ERROR_PLAN, "not a corehum plan");

    size_t size;
    char *bytes = read_file(plan_path, false, &size);
    FAILS(corehum_plan_from_bytes(bytes, size - 1, &other), COREHUM_ERROR_PLAN, "cut short");
    bytes[size / 2] ^= 1;
    FAILS(corehum_plan_from_bytes(bytes, size, &other), COREHUM_ERROR_PLAN, "checksum");
    bytes[8] = 99;
    FAILS(corehum_plan_from_bytes(bytes, size, &other), COREHUM_ERROR_UNSUPPORTED, "version 99");
    free(bytes);
}

static void a_session_outlives_its_plan_and_the_bytes(void) {
    size_t size;
    char *bytes = read_file(plan_path, true, &size);
    corehum_plan *other;
    corehum_session *session;
    SUCCEEDS(corehum_plan_from_bytes(bytes + 1, size, &other));
    free(bytes);
    SUCCEEDS(corehum_session_with_threads(other, 2, &session));
    corehum_plan_free(other);

    const corehum_diagnosis *diagnosis = diagnose(session, floats);
    EXPECT(is_first_window(diagnosis) && strlen(corehum_diagnosis_label(diagnosis)) > 0);
    corehum_session_free(session);
}

static void the_callers_memory_may_start_anywhere(void) {
    size_t size = corehum_plan_session_bytes(plan);
    for (size_t offset = 0; offset < 8; offset += 5) {
        char *memory = (char *)malloc(offset + size);
        corehum_session *session;
        REFUSES(corehum_session_in_memory(plan, memory + offset, size - 1, &session), "bytes of session memory");
        SUCCEEDS(corehum_session_in_memory(plan, memory + offset, size, &session));
        const corehum_diagnosis *diagnosis = diagnose(session, floats);
        size_t count;
        const char *result = (const char *)corehum_diagnosis_probabilities(diagnosis, &count);
        EXPECT(is_first_window(diagnosis) && memory < result && result < memory + offset + size);
        corehum_session_free(session);
        free(memory);
    }
}

static void a_faulty_sensor_gets_a_status_and_no_label(void) {
    const float values[] = {0.0f, 0.25f, NAN};
    const corehum_status statuses[] = {COREHUM_STATUS_SILENT, COREHUM_STATUS_STUCK, COREHUM_STATUS_NON_FINITE};
    corehum_session *session = new_session();
    float *samples = (float *)malloc(window * sizeof *samples);
    for (size_t fault = 0; fault < 3; fault++) {
        for (size_t n = 0; n < window; n++) samples[n] = values[fault];
        const corehum_diagnosis *diagnosis = diagnose(session, samples);
        EXPECT(corehum_diagnosis_status(diagnosis) == statuses[fault] && !corehum_diagnosis_label(diagnosis));
        EXPECT(corehum_diagnosis_label_index(diagnosis) == -1 && isnan(corehum_diagnosis_confidence(diagnosis)));
    }
    free(samples);
    corehum_session_free(session);
}

typedef struct {
    corehum_stream *stream;
    corehum_session *session;
    size_t windows;
    uint64_t start;
    corehum_status status;
    bool is_first;
} listener;

static void on_window(void *context, uint64_t start, const float *samples, const corehum_diagnosis *diagnosis) {
    listener *heard = (listener *)context;
    heard->windows++;
    heard->start = start;
    heard->status = corehum_diagnosis_status(diagnosis);
    heard->is_first = is_first_window(diagnosis) && !memcmp(samples, floats, window * sizeof *samples);

    const corehum_diagnosis *nested;
    FAILS(corehum_session_diagnose(heard->session, samples, window, &nested), COREHUM_ERROR_BUSY, "`session`");
    FAILS(corehum_stream_reset(heard->stream), COREHUM_ERROR_BUSY, "`stream`");
}

static void a_stream_reports_each_stride_and_knows_its_range(void) {
    listener heard = {NULL, new_session(), 0, 0, COREHUM_STATUS_UNKNOWN, false};
    SUCCEEDS(corehum_stream_new(plan, 100, &heard.stream));
    SUCCEEDS(corehum_stream_push_i16(heard.stream, heard.session, counts, window - 1, on_window, &heard));
    SUCCEEDS(corehum_stream_push_i16(heard.stream, heard.session, counts, 0, on_window, &heard));
    EXPECT(heard.windows == 0);
    SUCCEEDS(corehum_stream_push_i16(heard.stream, heard.session, counts + window - 1, 100, on_window, &heard));
    EXPECT(heard.windows == 1 && heard.start == 0 && heard.is_first);
    SUCCEEDS(corehum_stream_push_i16(heard.stream, heard.session, counts + window + 99, 101, on_window, &heard));
    EXPECT(heard.windows == 3 && heard.start == 200 && !heard.is_first);

    SUCCEEDS(corehum_stream_reset(heard.stream));
    SUCCEEDS(corehum_stream_push_f32(heard.stream, heard.session, floats, window, on_window, &heard));
    EXPECT(heard.windows == 4 && heard.start == 0 && heard.is_first && heard.status == COREHUM_STATUS_OK);

    SUCCEEDS(corehum_stream_set_quantisation(heard.stream, 1e-4f, 1e-9f));
    SUCCEEDS(corehum_stream_push_f32(heard.stream, heard.session, floats + window, 100, on_window, &heard));
    EXPECT(heard.windows == 5 && heard.status == COREHUM_STATUS_CLIPPED);
    corehum_stream_free(heard.stream);
    corehum_session_free(heard.session);
}

static void a_stream_resamples_and_finishes_as_a_file_does(void) {
    listener heard = {NULL, new_session(), 0, 0, COREHUM_STATUS_UNKNOWN, false};
    SUCCEEDS(corehum_stream_at_rate(plan, 2.0 * corehum_plan_rate(plan), window, &heard.stream));
    for (int half = 0; half < 4; half++) {
        SUCCEEDS(corehum_stream_push_i16(heard.stream, heard.session, counts, window, on_window, &heard));
    }
    EXPECT(heard.windows == 1 && heard.start == 0);
    SUCCEEDS(corehum_stream_push_i16(heard.stream, heard.session, counts, 100, on_window, &heard));
    EXPECT(heard.windows == 2 && heard.start == 2 * window);
    SUCCEEDS(corehum_stream_finish(heard.stream, heard.session, on_window, &heard));
    EXPECT(heard.windows == 3 && heard.start == 2 * window + 100);
    SUCCEEDS(corehum_stream_finish(heard.stream, heard.session, on_window, &heard));
    EXPECT(heard.windows == 3);
    corehum_stream_free(heard.stream);
    corehum_session_free(heard.session);
}

static void *diagnose_on_own_session(void *unused) {
    corehum_session *session = new_session();
    EXPECT(is_first_window(diagnose(session, floats)));
    corehum_session_free(session);
    return unused;
}

static void threads_share_a_plan(void) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, diagnose_on_own_session, NULL));
    diagnose_on_own_session(NULL);
    EXPECT(!pthread_join(thread, NULL));
}

static void bad_arguments_are_errors(void) {
    corehum_plan *other;
    corehum_session *session;
    corehum_stream *stream;
    corehum_meter *meter;
    REFUSES(corehum_plan_load(NULL, &other), "`path` is null");
    REFUSES(corehum_plan_load(plan_path, NULL), "`plan` is null");
    REFUSES(corehum_plan_from_bytes(NULL, 0, &other), "`bytes` is null");
    REFUSES(corehum_session_new(NULL, &session), "`plan` is null");
    REFUSES(corehum_session_new(plan, NULL), "`session` is null");
    REFUSES(corehum_session_in_memory(plan, NULL, 1 << 30, &session), "`memory` is null");
    REFUSES(corehum_stream_new(NULL, 1, &stream), "`plan` is null");
    REFUSES(corehum_stream_new(plan, 0, &stream), "`stride`");
    REFUSES(corehum_stream_at_rate(plan, NAN, 1, &stream), "positive number of hertz");
    REFUSES(corehum_stream_at_rate(plan, 100.0, 1, &stream), "the model listens up to");
    REFUSES(corehum_stream_at_rate(plan, 1e8, 1, &stream), "`rate_hz`");
    REFUSES(corehum_meter_new(plan, 55, &meter), "`mains_hz`");
    REFUSES(corehum_stream_new(plan, (size_t)-1, &stream), "`stride`");
    EXPECT(!other && !session && !stream && !meter);
    corehum_plan_free(other);
    corehum_session_free(session);
    corehum_stream_free(stream);
    corehum_meter_free(meter);

    session = new_session();
    const corehum_diagnosis *earlier = diagnose(session, floats), *diagnosis = earlier;
    size_t count = 1;
    float hz;
    FAILS(corehum_diagnosis_output(earlier, "logit", &count), NULL, "`name`");
    FAILS(corehum_diagnosis_probabilities(earlier, NULL), NULL, "`count` is null");
    FAILS(corehum_diagnosis_output(earlier, NULL, &count), NULL, "`name` is null");
    REFUSES(corehum_diagnosis_moved_band(earlier, 0, &hz, &hz, &hz), "`index`");
    REFUSES(corehum_session_diagnose(NULL, floats, window, &diagnosis), "`session` is null");
    REFUSES(corehum_session_diagnose(session, NULL, window, &diagnosis), "`samples` is null");
    REFUSES(corehum_session_diagnose(session, floats, window, NULL), "`diagnosis` is null");
    REFUSES(corehum_session_diagnose(session, floats, window - 1, &diagnosis), "samples in a window");
    REFUSES(corehum_session_diagnose(session, floats, window + 1, &diagnosis), "samples in a window");
    EXPECT(!diagnosis && count == 0);
    FAILS(corehum_diagnosis_status(earlier), COREHUM_STATUS_UNKNOWN, "expired");
    FAILS(corehum_diagnosis_label(NULL), NULL, "`diagnosis` is null");
    FAILS(corehum_plan_label(plan, corehum_plan_label_count(plan)), NULL, "`index`");
    FAILS(corehum_plan_window(NULL), 0, "`plan` is null");
    FAILS(corehum_plan_label_is_healthy(plan, (size_t)-1), false, "`index`");

    SUCCEEDS(corehum_stream_new(plan, window, &stream));
    REFUSES(corehum_stream_push_i16(NULL, session, counts, 1, on_window, NULL), "`stream` is null");
    REFUSES(corehum_stream_push_i16(stream, NULL, counts, 1, on_window, NULL), "`session` is null");
    REFUSES(corehum_stream_push_f32(stream, session, NULL, 1, on_window, NULL), "`samples` is null");
    REFUSES(corehum_stream_push_i16(stream, session, counts, 1, NULL, NULL), "`on_window` is null");
    REFUSES(corehum_stream_push_i16(stream, session, counts, (size_t)-1, on_window, NULL), "length");
    REFUSES(corehum_stream_set_quantisation(stream, NAN, 1.0f), "`step`");

    SUCCEEDS(corehum_meter_new(plan, 60, &meter));
    SUCCEEDS(corehum_meter_measure(meter, floats, window));
    EXPECT(corehum_meter_mains_hz(meter) == 60.0f);
    REFUSES(corehum_meter_measure(meter, floats, 1), "samples in a window");
    EXPECT(isnan(corehum_meter_level_db(meter)) && isnan(corehum_meter_level_db(NULL)));
    corehum_meter_free(meter);
    corehum_stream_free(stream);
    corehum_session_free(session);
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    plan_path = argv[1];
    SUCCEEDS(corehum_plan_load(plan_path, &plan));
    window = corehum_plan_window(plan);

    size_t size;
    counts = (int16_t *)read_file(argv[2], false, &size);
    EXPECT(size >= 2 * window * sizeof *counts);
    floats = (float *)malloc(2 * window * sizeof *floats);
    for (size_t n = 0; n < 2 * window; n++) floats[n] = counts[n] / 32768.0f;

    the_getters_agree_with_each_other();
    a_bad_plan_is_named();
    a_session_outlives_its_plan_and_the_bytes();
    the_callers_memory_may_start_anywhere();
    a_faulty_sensor_gets_a_status_and_no_label();
    a_stream_reports_each_stride_and_knows_its_range();
    a_stream_resamples_and_finishes_as_a_file_does();
    threads_share_a_plan();
    bad_arguments_are_errors();

    free(floats);
    free(counts);
    corehum_plan_free(plan);
    return EXIT_SUCCESS;
}
