/*
 * corehum: diagnoses power transformers from their sound and vibration.
 *
 * Load a plan, make a session, and either pass it whole windows or push chunks of any size through a stream.
 *
 * Errors
 *   A function that does work returns an error code, which is 0 on success, and on an error sets its result to null.
 *   A getter returns its value, and on an error 0, false, NULL, -1, NaN or COREHUM_STATUS_UNKNOWN. Either way,
 *   corehum_last_error() then names the cause. No Rust panic reaches the caller.
 *
 * Pointers
 *   A null pointer is an error, except in the free functions, where it does nothing. Any other handle must come from
 *   this library and not yet be freed, an array must have the length stated with it, and a string must be terminated.
 *   Handles may be freed in any order. Never free what a getter returns.
 *
 * Threads
 *   Any number of threads may use one plan at once. A session, stream or meter serves one call at a time, from any
 *   thread; a call that overlaps another gets COREHUM_ERROR_BUSY. Do not free a handle that another thread is using,
 *   or use a session while another thread reads its diagnosis.
 *
 * Real time
 *   Only the functions that make a handle allocate, and the process aborts if the system refuses them. Diagnosing,
 *   pushing, measuring and the getters never allocate, and on a one-thread session never wait or call the system.
 *   The floating-point mode is the caller's again on return and in callbacks.
 *
 * Later releases
 *   All types are opaque, and functions, codes, statuses and outputs are only ever added.
 */

#ifndef COREHUM_H
#define COREHUM_H

/* Written by cbindgen from the Rust source; edit that instead. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call went. `corehum_last_error` says more. Later releases may add codes.
enum corehum_error
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The call succeeded.
    COREHUM_ERROR_NONE = 0,
    // An argument is null, out of range or of the wrong length.
    COREHUM_ERROR_ARGUMENT = 1,
    // The file could not be read.
    COREHUM_ERROR_READ = 2,
    // The bytes are not a plan, or the plan is damaged, invalid or past a limit.
    COREHUM_ERROR_PLAN = 3,
    // The plan needs a later release, the model takes no samples or has no labels, or `COREHUM_ISA` names kernels that
    // cannot run here.
    COREHUM_ERROR_UNSUPPORTED = 4,
    // The handle is in use, by another thread or by the push that called back.
    COREHUM_ERROR_BUSY = 5,
    // The system refused a thread.
    COREHUM_ERROR_SYSTEM = 6,
    // A fault in the library. Free the session, stream or meter that the call used.
    COREHUM_ERROR_INTERNAL = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum corehum_error corehum_error;
#else
typedef int32_t corehum_error;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Whether a window has a label, and if not, why. Later releases may add more reasons.
enum corehum_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The call failed.
    COREHUM_STATUS_UNKNOWN = -1,
    // The window has a label.
    COREHUM_STATUS_OK = 0,
    // The input is far from everything that the model was calibrated on.
    COREHUM_STATUS_UNFAMILIAR = 1,
    // The sensor delivers zeros, or only a few counts of noise.
    COREHUM_STATUS_SILENT = 2,
    // The sensor delivers one value.
    COREHUM_STATUS_STUCK = 3,
    // Too many of the samples are at full scale.
    COREHUM_STATUS_CLIPPED = 4,
    // The samples hold NaN or infinity, or are so large that the result does.
    COREHUM_STATUS_NON_FINITE = 5,
    // The sensor has stopped delivering. No window has this status: see `corehum_plan_stall_seconds`.
    COREHUM_STATUS_STALLED = 6,
    // Other sound drowns the hum that a baseline listens to. Neither the sensor nor the machine is at fault.
    COREHUM_STATUS_MASKED = 7,
    // The bytes of a raw stream have slipped out of step with its samples.
    COREHUM_STATUS_GARBLED = 8,
    // An autoencoder has not been calibrated, so nothing says how large an error is abnormal.
    COREHUM_STATUS_UNCALIBRATED = 9,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum corehum_status corehum_status;
#else
typedef int32_t corehum_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A kind of change that a baseline has observed. Later releases may add more.
enum corehum_symptom
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The call failed.
    COREHUM_SYMPTOM_UNKNOWN = -1,
    // An even multiple of the mains frequency has moved.
    COREHUM_SYMPTOM_EVEN_HARMONICS = 0,
    // An odd multiple of the mains frequency has moved.
    COREHUM_SYMPTOM_ODD_HARMONICS = 1,
    // The loudness of a high band pulses with the mains.
    COREHUM_SYMPTOM_DISCHARGE = 2,
    // The hum is missing, and no other sound hides it.
    COREHUM_SYMPTOM_HUM_GONE = 3,
    // The level of some bands of a broadband baseline has moved.
    COREHUM_SYMPTOM_SPECTRUM = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum corehum_symptom corehum_symptom;
#else
typedef int32_t corehum_symptom;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What a session made of one window. What its getters return lasts as long as it does.
typedef struct corehum_diagnosis corehum_diagnosis;

// Measures a window's level and harmonics. It stands apart from a session, so a diagnosis never pays for it.
//
// Its getters give the latest window's figures, or NaN if that was constant or not finite.
typedef struct corehum_meter corehum_meter;

// A compiled model. It never changes, and any number of threads may use it at once.
typedef struct corehum_plan corehum_plan;

// The memory for one window at a time. Make one for each thread.
typedef struct corehum_session corehum_session;

// Gathers one sensor's samples into windows. Several streams may take turns with one session.
typedef struct corehum_stream corehum_stream;

// Receives the index of a window's first sample among those that were pushed, its `corehum_plan_window` samples at
// `corehum_plan_rate`, and its diagnosis.
//
// With several channels the index counts frames, and the samples are those of each channel, one after another.
//
// It runs on the thread that pushed, and the samples and diagnosis last until it returns. It must return normally,
// without an exception or `longjmp`, and must not free the stream or the session.
typedef void (*corehum_window_callback)(void *context,
                                        uint64_t start,
                                        const float *samples,
                                        const corehum_diagnosis *diagnosis);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why this thread's latest failed call failed, in UTF-8; empty if none has. The next failure overwrites it.
const char *corehum_last_error(void);

// The library's version, such as "1.2.3".
const char *corehum_version(void);

// Reads and verifies a plan file. Nothing refers to the file afterwards, so it may be replaced.
corehum_error corehum_plan_load(const char *path, corehum_plan **plan);

// Verifies a plan that is in memory. The bytes need no alignment, and nothing refers to them afterwards.
corehum_error corehum_plan_from_bytes(const void *bytes, size_t size, corehum_plan **plan);

// Frees a plan. Its sessions and streams go on working.
void corehum_plan_free(corehum_plan *plan);

// Samples in a second, or 0 for a model that takes tensors.
uint32_t corehum_plan_rate(const corehum_plan *plan);

// Samples of each channel in a window, or 0 for a model that takes tensors.
size_t corehum_plan_window(const corehum_plan *plan);

// Channels in a window, such as 3 for a three-axis accelerometer.
size_t corehum_plan_channel_count(const corehum_plan *plan);

// What kind of answer it gives: "classifier", "multi-label", "autoencoder" or "baseline".
//
// It lasts as long as the plan, and is null for a model without labels.
const char *corehum_plan_task(const corehum_plan *plan);

// How many labels the model has.
size_t corehum_plan_label_count(const corehum_plan *plan);

// The label at `index`, in UTF-8. It lasts as long as the plan.
const char *corehum_plan_label(const corehum_plan *plan, size_t index);

// Whether the model says that the label at `index` needs no alarm.
bool corehum_plan_label_is_healthy(const corehum_plan *plan, size_t index);

// Whether the model says that one confident window with the label at `index` is enough for an alarm.
bool corehum_plan_label_is_critical(const corehum_plan *plan, size_t index);

// The channel that the plan was learnt on: a name, a number from 1, or several with commas between them.
//
// It lasts as long as the plan, and may be null.
const char *corehum_plan_channel(const corehum_plan *plan);

// The kernels that the plan runs on here: "neon", "avx512", "avx2" or "portable". It lasts as long as the plan.
const char *corehum_plan_isa(const corehum_plan *plan);

// Bytes in the arena, which is the same on every CPU.
size_t corehum_plan_arena_bytes(const corehum_plan *plan);

// Bytes that `corehum_session_in_memory` needs: the arena, and this CPU's scratch.
size_t corehum_plan_session_bytes(const corehum_plan *plan);

// How many seconds a live sensor may deliver nothing before it should count as `COREHUM_STATUS_STALLED`.
double corehum_plan_stall_seconds(const corehum_plan *plan);

// Makes a session that runs on the caller's thread.
corehum_error corehum_session_new(const corehum_plan *plan, corehum_session **session);

// Makes a session that shares the network among up to `threads` threads, the caller's included, and at most four.
//
// Its results are those of one thread. It starts only the threads that the network gains from. They sleep between
// windows, and do not survive `fork`.
corehum_error corehum_session_with_threads(const corehum_plan *plan, size_t threads, corehum_session **session);

// Makes a session whose arena and scratch are the caller's `memory`, of at least `corehum_plan_session_bytes`.
//
// The memory needs no alignment or initial value. Leave it alone until the session is freed.
corehum_error corehum_session_in_memory(const corehum_plan *plan, void *memory, size_t size, corehum_session **session);

// Frees a session and its diagnosis.
void corehum_session_free(corehum_session *session);

// Diagnoses one window: `corehum_plan_window` samples at `corehum_plan_rate`, with full scale at 1 if they have one.
//
// With several channels, pass that many samples of the first, then of the second, and so on. A stream takes them
// interleaved instead.
//
// A faulty sensor is not an error, but a status. The diagnosis belongs to the session, and lasts until its next use.
// Pass a converter's integers through a stream instead, which knows their range and so can tell more faults.
corehum_error corehum_session_diagnose(corehum_session *session,
                                       const float *samples,
                                       size_t count,
                                       const corehum_diagnosis **diagnosis);

// Makes a stream for samples at `corehum_plan_rate`, which starts a window every `stride` samples.
//
// A stride of `corehum_plan_window` makes each window start where the last one ended.
corehum_error corehum_stream_new(const corehum_plan *plan, size_t stride, corehum_stream **stream);

// Like `corehum_stream_new`, for samples at `rate_hz`, which the stream resamples without allocating.
//
// `stride` still counts samples at `corehum_plan_rate`. A rate that is too low for the model's band is refused.
corehum_error corehum_stream_at_rate(const corehum_plan *plan, double rate_hz, size_t stride, corehum_stream **stream);

// Frees a stream.
void corehum_stream_free(corehum_stream *stream);

// Takes the next `count` samples, and calls `on_window` for every window that they complete.
//
// Several channels are interleaved: a frame has one sample of each. `count` is the number of samples, not of frames,
// and a push may end within a frame.
//
// The samples are scaled to +-1, and the sensor check knows where they clip and how large one count is. `context` is
// passed on as it is, and may be null.
corehum_error corehum_stream_push_i16(corehum_stream *stream,
                                      corehum_session *session,
                                      const int16_t *samples,
                                      size_t count,
                                      corehum_window_callback on_window,
                                      void *context);

// Like `corehum_stream_push_i16`, for samples that are taken as they are and have no known range.
corehum_error corehum_stream_push_f32(corehum_stream *stream,
                                      corehum_session *session,
                                      const float *samples,
                                      size_t count,
                                      corehum_window_callback on_window,
                                      void *context);

// Ends the signal as a file ends, and then resets the stream.
//
// `on_window` gets any window that waited only for the resampler's last few samples, and one that ends where the
// signal does.
corehum_error corehum_stream_finish(corehum_stream *stream,
                                    corehum_session *session,
                                    corehum_window_callback on_window,
                                    void *context);

// Tells the sensor check the magnitude at which the converter clips and the size of one count, after any scaling.
//
// For 24-bit data pushed as floats in +-1, they are 1 and 2^-23. For 12-bit counts pushed as `int16_t`, they are 2^-4
// and 2^-15.
corehum_error corehum_stream_set_quantisation(corehum_stream *stream, float full_scale, float step);

// Forgets every sample so far. Call it when samples were lost, so that no window spans the gap.
//
// The next sample has index zero.
corehum_error corehum_stream_reset(corehum_stream *stream);

// Whether the window has a label, and if not, why.
corehum_status corehum_diagnosis_status(const corehum_diagnosis *diagnosis);

// The status as the command line's JSON has it, such as "ok" or "silent". It lasts for ever.
const char *corehum_diagnosis_status_name(const corehum_diagnosis *diagnosis);

// The most probable label, or null unless the status is `COREHUM_STATUS_OK`.
//
// Of a multi-label model it is the most probable of those that hold, a fault before a healthy one, and null if none
// holds. `corehum_diagnosis_has_label` tells of each.
const char *corehum_diagnosis_label(const corehum_diagnosis *diagnosis);

// Whether the plan's label at `index` holds. Of a multi-label model, any number of them can.
bool corehum_diagnosis_has_label(const corehum_diagnosis *diagnosis, size_t index);

// Whether the status is `COREHUM_STATUS_OK`, and no label holds but healthy ones.
bool corehum_diagnosis_is_healthy(const corehum_diagnosis *diagnosis);

// The label's index in the plan, or -1 if there is no label.
ptrdiff_t corehum_diagnosis_label_index(const corehum_diagnosis *diagnosis);

// The label's probability, or NaN if there is no label.
float corehum_diagnosis_confidence(const corehum_diagnosis *diagnosis);

// One probability for each label, and their number in `count`.
//
// None if the status is `COREHUM_STATUS_NON_FINITE`, or an autoencoder has not been calibrated.
const float *corehum_diagnosis_probabilities(const corehum_diagnosis *diagnosis, size_t *count);

// The model's output called `name`, such as "logits" or "embedding", in PyTorch's order, and its length in `count`.
//
// None if the status is `COREHUM_STATUS_NON_FINITE`.
const float *corehum_diagnosis_output(const corehum_diagnosis *diagnosis, const char *name, size_t *count);

// Whether some samples are at full scale. Mild clipping keeps the label.
bool corehum_diagnosis_clipping(const corehum_diagnosis *diagnosis);

// In a window of several channels, the index of the one whose sensor fault is the status. Otherwise -1.
ptrdiff_t corehum_diagnosis_faulty_channel(const corehum_diagnosis *diagnosis);

// How far the input is from what a calibrated model knows; above 1 it is unfamiliar. NaN for other models.
float corehum_diagnosis_novelty(const corehum_diagnosis *diagnosis);

// How far the input is from healthy, for a baseline or a calibrated autoencoder; above 1 it is abnormal. Else NaN.
float corehum_diagnosis_score(const corehum_diagnosis *diagnosis);

// An autoencoder's error, of which the score is the ratio to the calibrated threshold. NaN for other plans.
float corehum_diagnosis_reconstruction_error(const corehum_diagnosis *diagnosis);

// How many frequency bands have left a baseline plan's healthy level.
size_t corehum_diagnosis_moved_band_count(const corehum_diagnosis *diagnosis);

// The edges of the moved band at `index`, and how much louder it is than the baseline.
corehum_error corehum_diagnosis_moved_band(const corehum_diagnosis *diagnosis,
                                           size_t index,
                                           float *low_hz,
                                           float *high_hz,
                                           float *change_db);

// What kind of change the moved band at `index` is.
corehum_symptom corehum_diagnosis_moved_band_symptom(const corehum_diagnosis *diagnosis, size_t index);

// The multiple of the mains frequency that the moved band at `index` lies or pulses at, or 0 if it has none.
uint32_t corehum_diagnosis_moved_band_harmonic(const corehum_diagnosis *diagnosis, size_t index);

// The index of the channel that the moved band at `index` is on, or -1 if the call fails.
ptrdiff_t corehum_diagnosis_moved_band_channel(const corehum_diagnosis *diagnosis, size_t index);

// How far the sound between a hum's harmonics is from all that was learnt. NaN for other plans, and a faulty sensor.
//
// Weather takes it above 1 for a while, and a failed fan for good. It never decides the label.
float corehum_diagnosis_background_score(const corehum_diagnosis *diagnosis);

// Makes a meter for a grid of `mains_hz`: 50, 60, or 0 for whichever hums more in each window.
corehum_error corehum_meter_new(const corehum_plan *plan, uint32_t mains_hz, corehum_meter **meter);

// Frees a meter.
void corehum_meter_free(corehum_meter *meter);

// Measures one window: `corehum_plan_window` samples at `corehum_plan_rate`, for each channel in turn.
corehum_error corehum_meter_measure(corehum_meter *meter, const float *samples, size_t count);

// The RMS in decibels, where 0 is an RMS of 1.
float corehum_meter_level_db(const corehum_meter *meter);

// The mains frequency that the share and the ratio refer to.
float corehum_meter_mains_hz(const corehum_meter *meter);

// The share of the energy at twice the mains frequency, from 0 to 1.
float corehum_meter_twice_mains_share(const corehum_meter *meter);

// The energy at odd multiples of the mains frequency over that at even ones.
float corehum_meter_odd_even_ratio(const corehum_meter *meter);

// The frequency of the spectrum's highest peak.
float corehum_meter_peak_hz(const corehum_meter *meter);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* COREHUM_H */
