/* Feeds profiles by hand, and turns their results into text that tests can compare. */
#ifndef PCS_TESTS_PROFILES_H
#define PCS_TESTS_PROFILES_H

#include "profile/profile.h"

struct pcs_profile_options options_for(const char *keys);

/* A profile in the midst of a recording whose event 0 is a 1 kHz cpu-clock. */
struct feeder {
    struct pcs_profile *profile;
    struct pcs_dict *dict;
};

struct feeder feeder_start(struct pcs_profile_options options);
void feeder_free(struct feeder *feeder);

void feed(struct feeder *feeder, struct pcs_record record);
void feed_event(struct feeder *feeder, uint32_t id, const char *name, enum pcs_event_role role);

/* Fills in a count of 1 and a period of 1 ms, unless either is set. */
void feed_sample(struct feeder *feeder, uint64_t time, struct pcs_sample sample);

/* Clears the dictionary. */
void feed_epoch(struct feeder *feeder);

pcs_thread_id make_thread(struct pcs_dict *dict, uint32_t pid, uint32_t tid, const char *comm,
                          pcs_thread_id parent);
pcs_frame_id make_frame(struct pcs_dict *dict, const char *function);

/* A line for each row, "SAMPLES WEIGHT VALUE...", after a line for its table. The caller frees it.
 */
char *describe_result(const struct pcs_result *result);

#define assert_rows(feeder, expected) check_rows(feeder, expected, __FILE__, __LINE__)
void check_rows(const struct feeder *feeder, const char *expected, const char *file, int line);

#endif
