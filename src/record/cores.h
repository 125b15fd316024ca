/* Whether work can be done without taking a core from anyone. */
#pragma once

/* How many threads of ours can run at once, by the affinity and by any quota of a control group. */
int cores_allowed(void);
/* How many threads of the whole machine are running or waiting to, the caller among them. */
int cores_wanted(void);
