// Diagnoses signed 16-bit samples from standard input as they arrive, interleaved if the plan has several channels:
//
//     arecord -t raw -f S16_LE -c 1 -r 16000 | ./stream model.plan

#include <corehum.h>
#include <stdio.h>
#include <stdlib.h>

static void print_window(void *plan, uint64_t start, const float *samples, const corehum_diagnosis *diagnosis) {
    (void)samples;
    double seconds = (double)start / corehum_plan_rate(plan);
    const char *label = corehum_diagnosis_label(diagnosis);
    if (label) {
        printf("%.2f s: %s (%.3f)\n", seconds, label, corehum_diagnosis_confidence(diagnosis));
    } else {
        printf("%.2f s: %s\n", seconds, corehum_diagnosis_status_name(diagnosis));
    }
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s PLAN < SAMPLES\n", argv[0]);
        return EXIT_FAILURE;
    }

    corehum_plan *plan = NULL;
    corehum_session *session = NULL;
    corehum_stream *stream = NULL;
    bool failed = corehum_plan_load(argv[1], &plan) || corehum_session_new(plan, &session) ||
                  corehum_stream_new(plan, corehum_plan_window(plan), &stream);

    int16_t chunk[1024];
    size_t count;
    while (!failed && (count = fread(chunk, sizeof *chunk, sizeof chunk / sizeof *chunk, stdin)) > 0) {
        failed = corehum_stream_push_i16(stream, session, chunk, count, print_window, plan);
    }
    if (failed) fprintf(stderr, "%s\n", corehum_last_error());
    if (ferror(stdin)) perror("standard input");

    corehum_stream_free(stream);
    corehum_session_free(session);
    corehum_plan_free(plan);
    return failed || ferror(stdin) ? EXIT_FAILURE : EXIT_SUCCESS;
}
