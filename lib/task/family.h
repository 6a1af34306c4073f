/* Private to lib/task: the forest of parents and children, which never holds a cycle. */
#ifndef PCS_TASK_FAMILY_H
#define PCS_TASK_FAMILY_H

#include "task/tasks.h"

struct pcs_kin {
    struct pcs_task task; /* first, so that a task converts to its kin */
    struct pcs_kin *first_child, *previous, *next;
    struct pcs_space space; /* a main thread's */
    uint32_t members; /* a main thread's: how many threads hold the process, itself included */
    uint32_t running; /* and how many of those have not exited */
    uint32_t grave;   /* its place among the lingering, while it is there */
    bool implied;     /* known only as another task's parent */
    bool buried;      /* no longer a member of its process */
};

static inline struct pcs_kin *pcs_kin_parent(const struct pcs_kin *kin)
{
    return (struct pcs_kin *)kin->task.parent;
}

/* Makes `parent`, which may be NULL, the parent of `child`, unless that would close a cycle. */
void pcs_family_link(struct pcs_kin *child, struct pcs_kin *parent);

/* Zeroes the memo of the task and of all its descendants. */
void pcs_family_forget(struct pcs_kin *root);

#endif
