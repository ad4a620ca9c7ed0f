// Prints all that the getters give for each window of signed 16-bit samples, under the keys of `corehum run --json`.
// Usage: dump PLAN < SAMPLES

#include <corehum.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static corehum_plan *plan;
static corehum_meter *meter;

static void check(corehum_error error) {
    if (error) {
        fprintf(stderr, "%s\n", corehum_last_error());
        exit(EXIT_FAILURE);
    }
}

static void print_number(const char *before, const char *key, float value) {
    printf(isnan(value) ? "%s\"%s\":null" : "%s\"%s\":%.9g", before, key, value);
}

static void print_labels(const corehum_diagnosis *diagnosis) {
    printf(",\"labels\":[");
    for (size_t n = 0, held = 0; n < corehum_plan_label_count(plan); n++) {
        if (!corehum_diagnosis_has_label(diagnosis, n)) continue;
        printf("%s\"%s\"", held++ ? "," : "", corehum_plan_label(plan, n));
    }
    printf("]");
}

static void print_window(void *unused, uint64_t start, const float *samples, const corehum_diagnosis *diagnosis) {
    (void)unused;
    const char *label = corehum_diagnosis_label(diagnosis);
    print_number("{", "start", (float)start / (float)corehum_plan_rate(plan));
    printf(",\"status\":\"%s\"", corehum_diagnosis_status_name(diagnosis));
    printf(label ? ",\"label\":\"%s\"" : ",\"label\":null", label);
    if (strcmp(corehum_plan_task(plan), "multi-label") == 0) print_labels(diagnosis);
    printf(",\"clipping\":%s", corehum_diagnosis_clipping(diagnosis) ? "true" : "false");
    ptrdiff_t faulty = corehum_diagnosis_faulty_channel(diagnosis);
    print_number(",", "faulty_channel", faulty < 0 ? NAN : (float)(faulty + 1));
    print_number(",", "reconstruction_error", corehum_diagnosis_reconstruction_error(diagnosis));
    print_number(",", "novelty", corehum_diagnosis_novelty(diagnosis));
    print_number(",", "score", corehum_diagnosis_score(diagnosis));

    size_t count;
    const float *values = corehum_diagnosis_output(diagnosis, "logits", &count);
    printf(",\"logits\":[");
    for (size_t n = 0; n < count; n++) printf("%s%.9g", n ? "," : "", values[n]);
    values = corehum_diagnosis_probabilities(diagnosis, &count);
    printf("],\"probabilities\":{");
    for (size_t n = 0; n < count; n++) print_number(n ? "," : "", corehum_plan_label(plan, n), values[n]);

    printf("},\"moved_bands\":[");
    for (size_t n = 0; n < corehum_diagnosis_moved_band_count(diagnosis); n++) {
        float low_hz, high_hz, change_db;
        check(corehum_diagnosis_moved_band(diagnosis, n, &low_hz, &high_hz, &change_db));
        printf("%s{\"low_hz\":%.9g,\"high_hz\":%.9g,\"change_db\":%.9g}", n ? "," : "", low_hz, high_hz, change_db);
    }

    static const char *const symptoms[] = {"even-harmonics", "odd-harmonics", "discharge", "hum-gone", "spectrum"};
    printf("],\"findings\":[");
    for (size_t n = 0; n < corehum_diagnosis_moved_band_count(diagnosis); n++) {
        const char *symptom = symptoms[corehum_diagnosis_moved_band_symptom(diagnosis, n)];
        unsigned harmonic = corehum_diagnosis_moved_band_harmonic(diagnosis, n);
        printf("%s{\"symptom\":\"%s\",\"harmonic\":%u", n ? "," : "", symptom, harmonic);
        float channel = (float)(corehum_diagnosis_moved_band_channel(diagnosis, n) + 1);
        print_number(",", "channel", corehum_plan_channel_count(plan) > 1 ? channel : NAN);
        printf("}");
    }
    print_number("],\"background\":{", "score", corehum_diagnosis_background_score(diagnosis));

    check(corehum_meter_measure(meter, samples, corehum_plan_channel_count(plan) * corehum_plan_window(plan)));
    print_number("},\"indicators\":{", "level_db", corehum_meter_level_db(meter));
    print_number(",", "mains_hz", corehum_meter_mains_hz(meter));
    print_number(",", "twice_mains_share", corehum_meter_twice_mains_share(meter));
    print_number(",", "odd_even_ratio", corehum_meter_odd_even_ratio(meter));
    print_number(",", "peak_hz", corehum_meter_peak_hz(meter));
    printf("}}\n");
}

int main(int argc, char **argv) {
    corehum_session *session;
    corehum_stream *stream;
    check(corehum_plan_load(argc == 2 ? argv[1] : NULL, &plan));
    check(corehum_session_new(plan, &session));
    check(corehum_stream_new(plan, corehum_plan_window(plan), &stream));
    check(corehum_meter_new(plan, 0, &meter));

    int16_t chunk[997];
    size_t count;
    while ((count = fread(chunk, sizeof *chunk, 1 + (size_t)rand() % 997, stdin)) > 0) {
        check(corehum_stream_push_i16(stream, session, chunk, count, print_window, NULL));
    }

    corehum_meter_free(meter);
    corehum_stream_free(stream);
    corehum_session_free(session);
    corehum_plan_free(plan);
    return EXIT_SUCCESS;
}
