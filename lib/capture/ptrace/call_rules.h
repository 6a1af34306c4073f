/*
 * The system calls that a stop does not leave alone, although no handler runs: those that signal(7)
 * lists as failing with EINTR, and those that return early with what they have transferred so far.
 * The kernel restarts all others by itself.
 */
#ifndef PCS_CAPTURE_PTRACE_CALL_RULES_H
#define PCS_CAPTURE_PTRACE_CALL_RULES_H

#include "arch/tracee.h"
#include "capture/target.h"

struct pcs_call_rule;

/* NULL for a call that needs no care. */
const struct pcs_call_rule *pcs_rule_of(long number);

/* Whether a call, whatever its arguments, is one that sleeps and then fails with EINTR. */
bool pcs_rule_is_wait(const struct pcs_call_rule *rule);

/* Whether its number and result alone leave it open that one of the two below holds. */
bool pcs_rule_may_be_cut(const struct pcs_syscall *call, bool may_be_short);

/* Whether the call failed only for having been woken, and is safe to make again. */
bool pcs_rule_was_woken(struct pcs_thread_ref thread, const struct pcs_syscall *call);

/* The call's timeout in nanoseconds, and its result then. False if it has none that is known. */
bool pcs_rule_timeout(struct pcs_thread_ref thread, const struct pcs_syscall *call,
                      uint64_t *timeout, int64_t *result);

/*
 * If the call has transferred only some of its bytes, where it would have gone on to the end, this
 * gives the call for the next run of them.
 */
bool pcs_rule_rest(struct pcs_thread_ref thread, const struct pcs_syscall *call,
                   struct pcs_syscall *rest);

#endif
