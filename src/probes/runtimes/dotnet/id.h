/* The class id under which the runtime is told to load the probe. */
#pragma once

#define DOTNET_PROFILER_ID "{7ace7015-5d0b-4c39-9a41-3e6f0c1d82b7}"
