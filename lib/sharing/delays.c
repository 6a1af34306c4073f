#include "sharing/delays.h"

#include "base/map.h"

enum {
    HOT_PERCENT = 2, /* of the threaded processes' time, at one instruction */
    BLIND_PERCENT = 5,
    LEAST_SAMPLES = 8,
    LEAST_ADDRESSES = 100,
    LEAST_ADDRESS_PERCENT = 10,
};

/* A site, or one instruction that explains it, or that instruction's part in a finding. */
struct link {
    uint32_t recording, site;
    pcs_frame_id frame;
    uint32_t finding;
};

struct sums {
    struct pcs_set keys;
    PCS_VEC(double) values;
};

static double *sum_of(struct sums *sums, struct link link)
{
    sums->keys.key_size = sizeof link;
    uint32_t id = pcs_set_add(&sums->keys, &link);
    PCS_VEC_EXTEND(&sums->values, (size_t)id + 1);
    return &sums->values.items[id];
}

static void free_sums(struct sums *sums)
{
    pcs_set_free(&sums->keys);
    PCS_VEC_FREE(&sums->values);
}

static struct link site_of(uint32_t recording, uint32_t site)
{
    return (struct link){.recording = recording, .site = site};
}

static struct link link_of(const struct pcs_evidence *evidence, uint32_t access)
{
    const struct pcs_access_manner *manner = pcs_access_manner(evidence, access);
    const uint32_t line = pcs_access_key(evidence, access)->line;
    return (struct link){pcs_line_key(evidence, line)->recording, manner->site, manner->frame, 0};
}

/*
 * By site and finding: the part of an instruction's accesses that went to the finding's lines. Of
 * several stores before a fence, the one that is contended causes the wait, so the highest counts.
 */
static struct sums measure_claims(const struct pcs_evidence *evidence,
                                  const struct pcs_cacheline *lines)
{
    struct sums all = {0}, contended = {0}, claims = {0};
    for (uint32_t id = 1; id <= evidence->accesses.count; id++) {
        const struct pcs_access_key *key = pcs_access_key(evidence, id);
        struct link link = link_of(evidence, id);
        if (!link.site)
            continue;
        *sum_of(&all, link) += evidence->access_counts.items[id].samples;
        link.finding = lines[key->line].finding;
        if (link.finding)
            *sum_of(&contended, link) += evidence->access_counts.items[id].samples;
    }
    for (uint32_t id = 1; id <= contended.keys.count; id++) {
        const struct link *link = pcs_set_key(&contended.keys, id);
        double total = *sum_of(&all, (struct link){link->recording, link->site, link->frame, 0});
        double *claim =
            sum_of(&claims, (struct link){link->recording, link->site, .finding = link->finding});
        *claim = PCS_MAX(*claim, total > 0 ? contended.values.items[id] / total : 0);
    }
    free_sums(&all);
    free_sums(&contended);
    return claims;
}

void pcs_charge_delays(const struct pcs_evidence *evidence, const struct pcs_cacheline *lines,
                       struct pcs_findings *findings)
{
    if (!findings->count)
        return;
    struct sums times = {0}, claimed = {0}, claims = measure_claims(evidence, lines);
    for (uint32_t id = 1; id <= evidence->delays.count; id++) {
        const struct pcs_delay_key *key = pcs_set_key(&evidence->delays, id);
        if (key->site && !lines[key->line].finding)
            *sum_of(&times, site_of(key->recording, key->site)) +=
                evidence->delay_counts.items[id].time;
    }
    for (uint32_t id = 1; id <= claims.keys.count; id++) {
        const struct link *link = pcs_set_key(&claims.keys, id);
        *sum_of(&claimed, site_of(link->recording, link->site)) += claims.values.items[id];
    }
    for (uint32_t id = 1; id <= claims.keys.count; id++) {
        const struct link *link = pcs_set_key(&claims.keys, id);
        const struct link site = site_of(link->recording, link->site);
        double share = claims.values.items[id] / PCS_MAX(*sum_of(&claimed, site), 1);
        findings->items[link->finding - 1].indirect += share * *sum_of(&times, site);
    }
    free_sums(&times);
    free_sums(&claimed);
    free_sums(&claims);
}

/* A breakpoint before a branch target is never hit if the threads always jump past it. */
static bool could_hide_sharing(const struct pcs_delay_key *key)
{
    switch (key->reason) {
    case PCS_NO_ADDRESS_NOT_TRIED:
    case PCS_NO_ADDRESS_NO_ACCESS:
    case PCS_NO_ADDRESS_THREAD_LOCAL:
    case PCS_NO_ADDRESS_KERNEL:
        return false;
    case PCS_NO_ADDRESS_BRANCH_TARGET:
        return key->coverage != PCS_COVERED;
    default:
        return !key->has_address;
    }
}

static uint64_t process_key(uint32_t recording, uint32_t pid)
{
    return (uint64_t)recording << 32 | pid;
}

static void doubt_private_lines(const struct pcs_evidence *evidence, struct pcs_cacheline *lines,
                                const struct pcs_map *processes)
{
    for (uint32_t id = 1; id <= evidence->keys.count; id++) {
        const struct pcs_cacheline_key *key = pcs_line_key(evidence, id);
        if (lines[id].sharing == PCS_SHARING_PRIVATE && !lines[id].one_cpu &&
            pcs_map_find(processes, process_key(key->recording, evidence->states.items[id].pid)))
            lines[id].sharing = PCS_SHARING_UNKNOWN;
    }
}

struct pcs_blindness pcs_find_blind_spots(const struct pcs_evidence *evidence,
                                          struct pcs_cacheline *lines, struct pcs_labels *labels)
{
    struct pcs_blindness blindness = {.coverage =
                                          evidence->delays.count ? PCS_COVERED : PCS_UNCOVERED};
    double time = 0, samples = 0, addresses = 0, hottest = 0;
    for (uint32_t id = 1; id <= evidence->delays.count; id++) {
        const struct pcs_delay_key *key = pcs_set_key(&evidence->delays, id);
        time += evidence->delay_counts.items[id].time;
        samples += evidence->delay_counts.items[id].samples;
        addresses += key->has_address ? evidence->delay_counts.items[id].samples : 0;
        blindness.coverage = PCS_MAX(blindness.coverage, (enum pcs_coverage)key->coverage);
    }
    if (time <= 0)
        return blindness;
    blindness.lacks_addresses = blindness.coverage != PCS_COVERED && samples >= LEAST_ADDRESSES &&
                                addresses * 100 < samples * LEAST_ADDRESS_PERCENT;

    struct sums explained = {0};
    for (uint32_t id = 1; id <= evidence->accesses.count; id++) {
        struct link link = link_of(evidence, id);
        *sum_of(&explained, site_of(link.recording, link.site)) = link.site != 0;
    }
    struct pcs_map processes = {0};
    for (uint32_t id = 1; id <= evidence->delays.count; id++) {
        const struct pcs_delay_key *key = pcs_set_key(&evidence->delays, id);
        const struct pcs_delay_counts *counts = &evidence->delay_counts.items[id];
        double percent = 100 * counts->time / time;
        if (percent < HOT_PERCENT || counts->samples < LEAST_SAMPLES || !could_hide_sharing(key) ||
            *sum_of(&explained, site_of(key->recording, key->site)) > 0)
            continue;
        pcs_map_add(&processes, process_key(key->recording, key->pid))->number = 1;
        blindness.percent += percent;
        if (percent > hottest) {
            hottest = percent;
            pcs_source_id source = pcs_dict_frame(labels->dict, key->frame)->source;
            blindness.function = pcs_label_get(labels, pcs_label_symbol(labels, key->frame));
            blindness.srcline = pcs_label_get(labels, pcs_label_srcline(labels, source));
            blindness.reason = key->reason;
        }
    }
    if (blindness.percent < BLIND_PERCENT)
        blindness.percent = 0;
    else
        doubt_private_lines(evidence, lines, &processes);
    pcs_map_free(&processes);
    free_sums(&explained);
    return blindness;
}
