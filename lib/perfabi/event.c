/* What a PMU's name says about its events. */
#include "perfabi/event.h"

#include <string.h>

#include "base/text.h"

bool pcs_perf_pmu_is_precise(const char *pmu)
{
    return pcs_starts_with(pmu, "ibs_") || pcs_starts_with(pmu, "arm_spe");
}

bool pcs_perf_pmu_traces(const char *pmu)
{
    return pcs_starts_with(pmu, "intel_pt") || pcs_starts_with(pmu, "intel_bts") ||
           pcs_starts_with(pmu, "arm_spe") || pcs_starts_with(pmu, "cs_etm");
}
