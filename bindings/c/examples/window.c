// Diagnoses the first window of 32-bit float mono samples on standard input, in memory that the program owns:
//
//     sox recording.wav -t f32 -r 16000 - remix 1 | ./window model.plan

#include <corehum.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned char memory[4 << 20];

static void check(corehum_error error) {
    if (error) {
        fprintf(stderr, "%s\n", corehum_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s PLAN < SAMPLES\n", argv[0]);
        return EXIT_FAILURE;
    }

    corehum_plan *plan;
    corehum_session *session;
    check(corehum_plan_load(argv[1], &plan));
    check(corehum_session_in_memory(plan, memory, sizeof memory, &session));

    size_t window = corehum_plan_window(plan);
    float *samples = calloc(window, sizeof *samples);
    size_t count = samples ? fread(samples, sizeof *samples, window, stdin) : 0;

    const corehum_diagnosis *diagnosis;
    check(corehum_session_diagnose(session, samples, count, &diagnosis));
    printf("status: %s\n", corehum_diagnosis_status_name(diagnosis));

    size_t labels;
    const float *probabilities = corehum_diagnosis_probabilities(diagnosis, &labels);
    for (size_t index = 0; index < labels; index++) {
        printf("%s: %.3f\n", corehum_plan_label(plan, index), probabilities[index]);
    }

    free(samples);
    corehum_session_free(session);
    corehum_plan_free(plan);
    return EXIT_SUCCESS;
}
