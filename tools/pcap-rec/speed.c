#include "speed.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/index.h"
#include "capture/cpus.h"

enum {
    LEAST_READINGS = 10
};

/* The samples that one reading stands for, and the CPU of a random one. */
struct errand {
    uint32_t samples, cpu, lot;
};

struct rec_speedometer {
    struct errand seen; /* the drain thread's own */
    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    struct errand due;
    bool is_stopping;
    uint64_t readings, samples;
    double sum; /* of speeds, so that a reading that was interrupted does little harm */
};

/*
 * Ordinary code, with calls, branches and tables, that runs once and so finds the caches and the
 * branch predictor as the neighbours left them. A tight, warm loop follows programs less closely,
 * and a chain of dependent steps sees only the clock rate.
 */
static void run_loop(void)
{
    for (int i = 0; i < 40; i++) {
        char text[64];
        snprintf(text, sizeof text, "%s owes %d", "customer", i * 977);
        __asm__ volatile("" : : "r"(text) : "memory");
    }
}

/* 0 if this process may not use that CPU. */
static double speed_of(uint32_t cpu)
{
    if (!pcs_cpus_pin_self((int)cpu))
        return 0;
    const uint64_t start = pcs_clock_now();
    run_loop();
    const uint64_t taken = pcs_clock_now() - start;
    return taken ? (double)PCS_SECOND / (double)taken : 0;
}

static void *measure(void *context)
{
    struct rec_speedometer *meter = context;
    pthread_mutex_lock(&meter->lock);
    while (!meter->is_stopping) {
        const struct errand errand = meter->due;
        if (!errand.samples) {
            pthread_cond_wait(&meter->changed, &meter->lock);
            continue;
        }
        meter->due.samples = 0;
        pthread_mutex_unlock(&meter->lock);
        const double speed = speed_of(errand.cpu);
        pthread_mutex_lock(&meter->lock);
        meter->readings += speed > 0;
        meter->samples += speed > 0 ? errand.samples : 0;
        meter->sum += speed * errand.samples;
    }
    pthread_mutex_unlock(&meter->lock);
    return NULL;
}

static void see(void *context, uint32_t event, const struct pcs_perf_record *record)
{
    (void)event;
    struct errand *seen = &((struct rec_speedometer *)context)->seen;
    const uint32_t lot = pcs_hash_u64(record->time);
    if (record->type == PERF_RECORD_SAMPLE && (!seen->samples++ || lot < seen->lot))
        *seen = (struct errand){seen->samples, record->cpu, lot};
}

static void run_round(void *context, struct pcs_capture *capture, enum pcs_round round,
                      uint64_t now)
{
    (void)capture, (void)now;
    struct rec_speedometer *meter = context;
    if (round != PCS_ROUND_MIDDLE || !meter->seen.samples)
        return;
    pthread_mutex_lock(&meter->lock);
    meter->due.samples += meter->seen.samples;
    meter->due.cpu = meter->seen.cpu;
    pthread_mutex_unlock(&meter->lock);
    pthread_cond_signal(&meter->changed);
    meter->seen.samples = 0;
}

struct rec_speedometer *rec_speedometer_new(struct pcs_capture *capture, struct pcs_error *error)
{
    struct rec_speedometer *meter = PCS_NEW(struct rec_speedometer);
    pthread_mutex_init(&meter->lock, NULL);
    pthread_cond_init(&meter->changed, NULL);
    if ((errno = pthread_create(&meter->thread, NULL, measure, meter))) {
        pcs_error_set_errno(error, "cannot start a thread");
        free(meter);
        return NULL;
    }
    pcs_capture_observe(capture,
                        (struct pcs_capture_observer){meter, PCS_MILLISECOND, see, run_round});
    return meter;
}

void rec_speedometer_report(struct rec_speedometer *meter, struct pcs_ingest *ingest,
                            const struct pcs_notes *notes)
{
    pthread_mutex_lock(&meter->lock);
    const double speed =
        meter->readings >= LEAST_READINGS ? meter->sum / (double)meter->samples : 0;
    pthread_mutex_unlock(&meter->lock);
    if (speed == 0) {
        pcs_note(notes, "--calibrate measured no speed: the run was too short, or used CPUs that "
                        "the recorder may not");
        return;
    }
    char libc[32] = "", text[64];
    confstr(_CS_GNU_LIBC_VERSION, libc, sizeof libc);
    snprintf(text, sizeof text, "snprintf %s", libc);
    pcs_ingest_add_info(ingest, PCS_INFO_SPEED_LOOP, text);
    snprintf(text, sizeof text, "%.0f", speed);
    pcs_ingest_add_info(ingest, PCS_INFO_SPEED, text);
}

void rec_speedometer_free(struct rec_speedometer *meter)
{
    if (!meter)
        return;
    pthread_mutex_lock(&meter->lock);
    meter->is_stopping = true;
    pthread_mutex_unlock(&meter->lock);
    pthread_cond_signal(&meter->changed);
    pthread_join(meter->thread, NULL);
    pthread_cond_destroy(&meter->changed);
    pthread_mutex_destroy(&meter->lock);
    free(meter);
}
