/* The printing function of each format. Only report.c calls them. */
#ifndef PCS_REPORT_FORMATS_H
#define PCS_REPORT_FORMATS_H

#include "report/report.h"

void pcs_print_text(struct pcs_printer *printer, const struct pcs_report *report);
void pcs_print_csv(struct pcs_printer *printer, const struct pcs_report *report);
void pcs_print_json(struct pcs_printer *printer, const struct pcs_report *report);
void pcs_print_folded(struct pcs_printer *printer, const struct pcs_report *report);
void pcs_print_pprof(struct pcs_printer *printer, const struct pcs_report *report);
void pcs_print_flame(struct pcs_printer *printer, const struct pcs_report *report);

#endif
