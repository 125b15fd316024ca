/* PowerShell is traced by a shim, in C#, which .NET runs as a start-up hook. */
#pragma once

#include <stdbool.h>

/* Whether this process is pwsh, and is recorded as PowerShell rather than as a .NET program. */
bool powershell_is_traced(void);
