/* What a PMU's name says about its events. */
#include "perfabi/event.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool pcs_perf_pmu_is_precise(const char *pmu)
{
    return starts_with(pmu, "ibs_") || starts_with(pmu, "arm_spe");
}

bool pcs_perf_pmu_traces(const char *pmu)
{
    return starts_with(pmu, "intel_pt") || starts_with(pmu, "intel_bts") ||
           starts_with(pmu, "arm_spe") || starts_with(pmu, "cs_etm");
}
